//! Moments and spans of time, as the state stores them and as people write them.

use std::fmt;
use std::str::FromStr;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

const UNITS: [(&str, u64); 5] = [("d", 86_400_000), ("h", 3_600_000), ("m", 60_000), ("s", 1000), ("ms", 1)];
const LONGEST: Span = Span::minutes(365 * 24 * 60);

/// Milliseconds since 1970.
#[derive(Debug, Default, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Moment(pub u64);

/// Milliseconds. It is written like `90s`, `10m` or `1h30m`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Span(pub u64);

impl Moment {
    pub fn now() -> Self {
        SystemTime::now().into()
    }

    #[must_use]
    pub fn plus(self, span: Span) -> Self {
        Self(self.0.saturating_add(span.0))
    }

    pub fn since(self, earlier: Self) -> Span {
        Span(self.0.saturating_sub(earlier.0))
    }
}

impl From<SystemTime> for Moment {
    fn from(time: SystemTime) -> Self {
        Self(time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_millis() as u64))
    }
}

/// RFC 3339, in UTC.
impl fmt::Display for Moment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        const YEAR_10000: u64 = 253_402_300_800_000;
        let time = UNIX_EPOCH + std::time::Duration::from_millis(self.0.min(YEAR_10000 - 1));
        humantime::format_rfc3339_seconds(time).fmt(f)
    }
}

impl Span {
    pub const fn minutes(minutes: u64) -> Self {
        Self(minutes * 60_000)
    }
}

impl FromStr for Span {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let duration = humantime::parse_duration(text.trim()).ok();
        let span = duration.and_then(|duration| duration.as_millis().try_into().ok()).map(Self);
        span.filter(|span| *span <= LONGEST)
            .ok_or_else(|| "write a time of up to a year with its unit, such as 90s, 10m or 1h30m".to_owned())
    }
}

/// In its largest unit that has two or more, rounded.
impl fmt::Display for Span {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (unit, size) = UNITS.into_iter().find(|(_, size)| self.0 >= 2 * size).unwrap_or(("ms", 1));
        write!(f, "{}{unit}", self.0.saturating_add(size / 2) / size)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_span_needs_a_unit_and_a_sane_size() {
        assert_eq!(
            ["90s", " 1h30m", "250ms"].map(|text| text.parse().ok()),
            [90_000, 5_400_000, 250].map(Span).map(Some)
        );
        assert!(["10", "", "-1m", "400d", "ten minutes"].iter().all(|text| text.parse::<Span>().is_err()));
        assert_eq!([999, 90_000, 2_999_000].map(|span| Span(span).to_string()), ["999ms", "90s", "50m"]);
    }
}
