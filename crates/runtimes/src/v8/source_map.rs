//! Source maps, as ECMA-426 defines them.

use serde::Deserialize;

/// A line and a column, both from 0. A column counts UTF-16 units.
pub(super) type Point = (u32, u32);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct File {
    source_root: Option<String>,
    #[serde(default)]
    sources: Vec<Option<String>>,
    #[serde(default)]
    names: Vec<String>,
    #[serde(default)]
    mappings: String,
    /// An index map has these in place of the rest.
    #[serde(default)]
    sections: Vec<Section>,
}

#[derive(Deserialize)]
struct Section {
    offset: Offset,
    map: File,
}

#[derive(Deserialize)]
struct Offset {
    line: u32,
    column: u32,
}

#[derive(Debug, Clone, Copy)]
pub(super) struct Mapping {
    pub(super) generated: Point,
    /// An index into [`SourceMap::sources`], and a line from 0. Code that a bundler made up has none.
    pub(super) original: Option<(u32, u32)>,
    /// An index into [`SourceMap::names`].
    pub(super) name: Option<u32>,
}

#[derive(Default)]
pub(super) struct SourceMap {
    pub(super) sources: Vec<String>,
    pub(super) names: Vec<String>,
    /// In order.
    pub(super) mappings: Vec<Mapping>,
}

impl SourceMap {
    pub(super) fn parse(json: &[u8]) -> Option<Self> {
        // A server may put a line before it, so that it cannot be run as a script.
        let json = &json[memchr::memchr(b'\n', json).filter(|_| json.starts_with(b")]}'")).unwrap_or(0)..];
        let mut map = Self::default();
        map.add(serde_json::from_slice(json.strip_prefix("\u{feff}".as_bytes()).unwrap_or(json)).ok()?, (0, 0))?;
        map.mappings.sort_by_key(|mapping| mapping.generated);
        Some(map)
    }

    fn add(&mut self, file: File, (first_line, first_column): Point) -> Option<()> {
        let index = |number: i64, count: usize, first: usize| {
            usize::try_from(number).ok().filter(|&number| number < count).map(|number| (first + number) as u32)
        };
        // The column, the source, its line, its column and the name. Each is written as a change from the last.
        let mut fields = [0_i64; 5];
        for (segments, line) in file.mappings.split(';').zip(0_u32..) {
            fields[0] = if line == 0 { first_column.into() } else { 0 };
            for segment in segments.split(',').filter(|segment| !segment.is_empty()) {
                let (mut digits, mut count) = (segment.as_bytes(), 0);
                while !digits.is_empty() {
                    let field = fields.get_mut(count)?;
                    (*field, count) = (field.checked_add(read_number(&mut digits)?)?, count + 1);
                }
                let source = index(fields[1], file.sources.len(), self.sources.len());
                self.mappings.push(Mapping {
                    generated: (first_line.checked_add(line)?, fields[0].try_into().ok()?),
                    original: source.zip(fields[2].try_into().ok()).filter(|_| count >= 4),
                    name: index(fields[4], file.names.len(), self.names.len()).filter(|_| count == 5),
                });
            }
        }
        let root =
            file.source_root.filter(|root| !root.is_empty()).map(|root| format!("{}/", root.trim_end_matches('/')));
        let rooted = |source: Option<String>| root.clone().unwrap_or_default() + &source.unwrap_or_default();
        self.sources.extend(file.sources.into_iter().map(rooted));
        self.names.extend(file.names);
        file.sections.into_iter().try_for_each(|Section { offset, map }| self.add(map, (offset.line, offset.column)))
    }

    /// The mapping that covers a point, or failing that the first on its line.
    pub(super) fn at(&self, point: Point) -> Option<&Mapping> {
        let after = self.mappings.partition_point(|mapping| mapping.generated <= point);
        self.mappings[after.saturating_sub(1)..].iter().take(2).find(|mapping| mapping.generated.0 == point.0)
    }
}

/// Each base-64 digit has five bits of the number, low ones first, and one that says that more follow.
fn read_number(digits: &mut &[u8]) -> Option<i64> {
    let mut number = 0;
    for shift in (0..35).step_by(5) {
        let digit = match *digits.split_off_first()? {
            letter @ b'A'..=b'Z' => letter - b'A',
            letter @ b'a'..=b'z' => letter - b'a' + 26,
            digit @ b'0'..=b'9' => digit - b'0' + 52,
            b'+' => 62,
            b'/' => 63,
            _ => return None,
        };
        number |= i64::from(digit & 31) << shift;
        if digit < 32 {
            return Some(if number & 1 == 1 { -(number >> 1) } else { number >> 1 });
        }
    }
    None
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_point_has_the_source_line_and_name_of_the_mapping_before_it() {
        let inner =
            r#"{"sourceRoot":"src","sources":["a.ts","b.ts"],"names":["cart"],"mappings":"AAAA,gBCEAA,E;IDDA"}"#;
        let map = SourceMap::parse(
            format!(r#"{{"sections":[{{"offset":{{"line":2,"column":4}},"map":{inner}}}]}}"#).as_bytes(),
        )
        .unwrap();
        let at = |point| map.at(point).map(|mapping| (mapping.original, mapping.name));
        assert_eq!(map.sources, ["src/a.ts", "src/b.ts"]);
        assert_eq!([at((2, 19)), at((2, 21))], [Some((Some((0, 0)), None)), Some((Some((1, 2)), Some(0)))]);
        assert_eq!([at((2, 22)), at((3, 0)), at((4, 0))], [Some((None, None)), Some((Some((0, 1)), None)), None]);
    }

    #[test]
    fn a_damaged_map_is_no_map() {
        for mappings in ["g", "AAAAAA", "!", "D", "gggggggggA"] {
            assert!(SourceMap::parse(format!(r#"{{"mappings":"{mappings}"}}"#).as_bytes()).is_none(), "{mappings}");
        }
    }
}
