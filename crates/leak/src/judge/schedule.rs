//! After which rounds to look, and what each look can decide.

use super::{Judge, Phase};

/// A cache has this many rounds to fill, if the budget allows. It is prime, so that no batch ends exactly there.
const FULL_GRACE: u32 = 503;
const FIRST_LOOK: u32 = 10;
/// Until the grace is over, each look is about this many times as far from the baseline as the one before.
const STRIDE: u32 = 7;
/// The looks from the end of the grace on, in hundredths of it. Their distances differ, so that they keep no rhythm.
const LATER_LOOKS: [u32; 5] = [100, 151, 203, 304, 407];
/// The index of the first of those at which growth is a leak.
const FIRST_VERDICT: usize = 2;
/// However slow the rounds are, there are this many before any verdict.
const MIN_ROUNDS: u32 = 20;

/// How many rounds in all the budgets allow, at the pace of the latest ones.
#[derive(Debug, Clone, Copy)]
pub struct Reach {
    pub by_time: u32,
    /// Before memory, descriptors or threads have grown by more than is safe.
    pub by_growth: u32,
    /// The rounds after which it is no longer worth waiting for an application in which nothing grows.
    pub when_quiet: u32,
}

impl Reach {
    pub const UNLIMITED: Self = Self { by_time: u32::MAX, by_growth: u32::MAX, when_quiet: u32::MAX };

    fn rounds(self) -> u32 {
        self.by_time.max(2 * MIN_ROUNDS).min(self.by_growth)
    }
}

#[derive(Debug, Clone)]
pub struct Schedule {
    /// Those so far, from the baseline's 0.
    looks: Vec<u32>,
    plan: Plan,
}

#[derive(Debug, Clone, Copy)]
enum Plan {
    EveryRound {
        iterations: u32,
    },
    /// `grace` is set once the run has got there.
    Widening {
        reach: Reach,
        grace: Option<u32>,
    },
}

impl Schedule {
    /// From `iterations` rounds to three times as many. A cache has twice `iterations` to fill.
    pub fn every_round(iterations: u32) -> Self {
        Self { looks: vec![0], plan: Plan::EveryRound { iterations } }
    }

    /// Hundreds of rounds with a few looks, as far as [`Self::limit`] allows.
    pub fn widening() -> Self {
        Self { looks: vec![0], plan: Plan::Widening { reach: Reach::UNLIMITED, grace: None } }
    }

    pub fn looks(&self) -> &[u32] {
        &self.looks
    }

    /// That of the latest look.
    pub fn round(&self) -> u32 {
        self.looks[self.looks.len() - 1]
    }

    pub fn is_widening(&self) -> bool {
        matches!(self.plan, Plan::Widening { .. })
    }

    /// The rounds that a cache has to fill.
    pub fn grace(&self) -> u32 {
        match self.plan {
            Plan::EveryRound { iterations } => 2 * iterations,
            Plan::Widening { reach, grace } => grace.unwrap_or((reach.rounds() / 2).min(FULL_GRACE)),
        }
    }

    /// How many more rounds may be played after the latest look.
    pub fn spare_rounds(&self) -> u32 {
        match self.plan {
            Plan::EveryRound { iterations } => 3 * iterations - self.round(),
            Plan::Widening { .. } => u32::MAX,
        }
    }

    /// Takes the budgets as they stand at the latest look.
    pub fn limit(&mut self, new_reach: Reach) {
        let now = self.round();
        if let Plan::Widening { reach, grace } = &mut self.plan {
            *reach = new_reach;
            let is_there = now > 0 && (reach.rounds() / 2).min(FULL_GRACE) <= now + now / 4;
            *grace = grace.or(is_there.then_some(now));
        }
    }

    /// Moves on to the next look.
    pub fn advance(&mut self) {
        let now = self.round();
        let next = match self.plan {
            Plan::EveryRound { .. } => now + 1,
            _ if now == 0 => FIRST_LOOK,
            Plan::Widening { grace: Some(grace), .. } => {
                LATER_LOOKS.iter().map(|share| grace * share / 100).find(|&look| look > now).unwrap_or(now + grace)
            }
            Plan::Widening { reach, grace: None } => {
                let (far, quiet) = (self.grace().min(STRIDE * now + 2), reach.when_quiet.max(MIN_ROUNDS));
                if (2 * now..far - far / 4).contains(&quiet) { quiet } else { far }
            }
        };
        self.looks.push(next);
        if let Plan::Widening { reach, grace: None } = self.plan
            && next == FULL_GRACE
        {
            self.limit(reach);
        }
    }

    /// None while it is too early for any verdict.
    pub fn judge(&self) -> Option<Judge> {
        let (now, grace) = (self.round(), self.grace());
        let phase = |is_judging, is_last| match (is_judging, is_last) {
            (_, true) => Phase::Last,
            (true, _) => Phase::Judging,
            _ => Phase::Filling,
        };
        match self.plan {
            Plan::EveryRound { iterations } => (now >= iterations).then(|| Judge {
                marks: vec![now.saturating_sub(2 * iterations), now - iterations, now],
                grace,
                phase: phase(now > grace, now >= 3 * iterations),
                lead_in: None,
                steady_rounds: iterations,
            }),
            Plan::Widening { reach, grace: reached } => {
                let start = reached.map_or(self.looks.len(), |grace| self.looks.partition_point(|&look| look < grace));
                let since_grace = self.looks.len() - start;
                let cannot_go_on = since_grace == FIRST_VERDICT + 1 && reach.rounds() < 4 * grace;
                let is_due = now >= MIN_ROUNDS && (reached.is_some() || now >= reach.when_quiet - reach.when_quiet / 4);
                is_due.then(|| Judge {
                    marks: self.looks[start.min(self.looks.len() - 2)..].to_vec(),
                    grace,
                    phase: phase(since_grace > FIRST_VERDICT, cannot_go_on || since_grace >= LATER_LOOKS.len()),
                    lead_in: Some(self.looks[start - 1]),
                    steady_rounds: now,
                })
            }
        }
    }
}
