//! What an agent and its user are told of work that is not verified.

use firsthand_record::Failure;
use firsthand_record::verify::{Requirement, Standing, Verification};
use firsthand_workspace::{CONFIG_FILE, Config, Turn};

/// Some hosts hand our reason back as the next prompt. This tells it from the user's.
pub(super) const SENT_BACK: &str = "This turn changed the working tree, and is not done until";
const MAX_WEAKENINGS: usize = 5;

/// A tree or commit of the turn's that lacks evidence.
pub(super) struct Unmet {
    /// None for the working tree that the agent is in.
    pub(super) place: Option<String>,
    pub(super) verified: Result<Verification, Failure>,
    /// Each other agent that changed a file meanwhile, and that file.
    pub(super) others: Vec<(String, String)>,
}

impl Unmet {
    pub(super) fn is_weakened(&self) -> bool {
        self.verified.as_ref().is_ok_and(|verified| !verified.weakenings.is_empty())
    }

    fn heading(&self) -> String {
        self.place.as_ref().map(|place| format!("In {place}: ")).unwrap_or_default()
    }
}

fn described(requirement: &Requirement) -> String {
    format!("`{}` is {} ({})", requirement.id, requirement.status.name(), requirement.because)
}

/// What to do about each requirement that is not met.
pub(super) fn steps(verified: &Verification) -> String {
    let to_run = verified.unmet().filter(|unmet| unmet.status != Standing::Weakened);
    let mut steps: Vec<_> = to_run.map(|unmet| format!("{}: run `{}`.", described(unmet), unmet.command)).collect();
    if !verified.weakenings.is_empty() {
        let changes: Vec<_> = verified.weakenings.iter().take(MAX_WEAKENINGS).map(ToString::to_string).collect();
        steps.push(format!(
            "The checks are weakened, so a pass does not count ({}). Restore them and mend the code. If the change is \
             right, explain why to the user, who can settle it with `firsthand accept`.",
            changes.join("; ")
        ));
    }
    steps.join(" ")
}

pub(super) fn orders(all: &[Unmet]) -> String {
    if let Some(failure) = all.iter().find_map(|unmet| unmet.verified.as_ref().err()) {
        return format!(
            "{SENT_BACK} you have told the user that its evidence could not be checked: {failure}. To mend it, {}.",
            failure.hint().unwrap_or("ask them")
        );
    }
    let of_place = |unmet: &Unmet| {
        let others: Vec<_> = unmet.others.iter().map(|(agent, path)| format!("{path} by {agent}")).collect();
        let others = (!others.is_empty()).then(|| {
            format!(
                " Another agent changed files meanwhile: {}. Leave those to it. If they make the check fail, commit your \
                 own files, and run `firsthand verify --commit HEAD --run`.",
                others.join(", ")
            )
        });
        Some(format!("{}{}{}", unmet.heading(), steps(unmet.verified.as_ref().ok()?), others.unwrap_or_default()))
    };
    format!(
        "{SENT_BACK} what is required has passed on it. {} Mend what fails, and run these last, from the \
         workspace's root. If you cannot, tell the user that the work is unverified.",
        all.iter().filter_map(of_place).collect::<Vec<_>>().join(" ")
    )
}

pub(super) fn remark(all: &[Unmet]) -> String {
    let cause = |unmet: &Unmet| match &unmet.verified {
        Ok(verified) => unmet.heading() + &verified.unmet().map(described).collect::<Vec<_>>().join("; "),
        Err(failure) => unmet.heading() + failure.detail(),
    };
    let settle = if all.iter().any(Unmet::is_weakened) {
        " If the change to the checks is right, run `firsthand accept`."
    } else {
        ""
    };
    format!("The turn ended unverified: {}.{settle}", all.iter().map(cause).collect::<Vec<_>>().join(". "))
}

/// What was required as the turn began, and was not asked of it at its end.
pub(super) fn unasked(ended: &Turn, config: &Result<&Config, Failure>) -> Option<String> {
    let is_dropped = |id: &&String| !config.as_ref().is_ok_and(|config| config.stop.require.contains(id));
    let dropped: Vec<_> = ended.required.iter().filter(is_dropped).map(|id| format!("`{id}`")).collect();
    match config {
        _ if !dropped.is_empty() => {
            Some(format!("{} was not checked, since {CONFIG_FILE} changed during the turn.", dropped.join(", ")))
        }
        Err(failure) if ended.may_have_written => Some(format!("No required evidence was checked: {failure}.")),
        _ => None,
    }
}
