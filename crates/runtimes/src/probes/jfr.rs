//! The allocations in a JVM's flight recording.
//!
//! A recording is a run of chunks. Each describes its own types in a metadata event, and has the stacks, methods
//! and classes that its other events refer to in pools of constants.

use firsthand_heap::Location;
use rustc_hash::FxHashMap;

use super::{Allocated, Allocation, Frame};
use crate::jvm::source_name;

const HEADER_BYTES: usize = 68;
const CONSTANTS_EVENT: u64 = 1;
const ALLOCATION: &str = "jdk.ObjectAllocationOutsideTLAB";
/// Real metadata and values nest four deep.
const MAX_NESTING: usize = 16;

pub(super) fn allocations(mut file: &[u8]) -> Option<Vec<Allocation>> {
    let mut found = Vec::new();
    while !file.is_empty() {
        let header = file.get(..HEADER_BYTES).filter(|header| header.starts_with(b"FLR\0"))?;
        let number = |at: usize| usize::try_from(u64::from_be_bytes(header[at..at + 8].try_into().ok()?)).ok();
        let chunk = file.split_off(..number(8)?.max(HEADER_BYTES))?;
        read_chunk(chunk, number(24)?, &mut found)?;
    }
    Some(found)
}

fn read_chunk(chunk: &[u8], metadata_at: usize, found: &mut Vec<Allocation>) -> Option<()> {
    let types = Types::read(Reader(chunk.get(metadata_at..)?))?;
    let allocation = types.0.iter().find(|(_, ty)| ty.name == ALLOCATION).map(|(&id, _)| id)?;
    let (mut constants, mut counts) = (Constants::default(), FxHashMap::<_, u64>::default());
    let mut events = Reader(&chunk[HEADER_BYTES..]);
    while !events.0.is_empty() {
        let size = events.clone().number()?;
        let mut event = Reader(events.take(size.max(1))?);
        event.number()?;
        match event.number()? {
            CONSTANTS_EVENT => constants.read(&types, event)?,
            kind if kind == allocation => {
                let event = types.value(kind, &mut event, 0)?;
                let key = |name| if let Some(&Value::Constant(key)) = event.field(name) { Some(key) } else { None };
                *counts.entry((key("objectClass")?, key("stackTrace")?)).or_default() += 1;
            }
            _ => {}
        }
    }
    let allocation = |((class, stack), count)| {
        let of = Allocated::Named(source_name(constants.name(&Value::Constant(class))?));
        let Value::List(frames) = constants.0.get(&stack)?.field("frames")? else { return None };
        let frames = frames.iter().filter_map(|frame| constants.frame(frame)).collect();
        Some(Allocation { of, count, frames })
    };
    found.extend(counts.into_iter().filter_map(allocation));
    Some(())
}

enum Value<'t> {
    Number(u64),
    Text(String),
    /// The id of its type, and its key in that type's pool.
    Constant((u64, u64)),
    List(Vec<Self>),
    Struct(&'t Type, Vec<Self>),
    Other,
}

impl Value<'_> {
    fn field(&self, name: &str) -> Option<&Self> {
        let Self::Struct(ty, values) = self else { return None };
        values.get(ty.fields.iter().position(|field| field.name == name)?)
    }
}

#[derive(Default)]
struct Constants<'t>(FxHashMap<(u64, u64), Value<'t>>);

impl<'t> Constants<'t> {
    fn read(&mut self, types: &'t Types, mut event: Reader<'_>) -> Option<()> {
        let (_start, _duration, _previous, _purpose) =
            (event.number()?, event.number()?, event.number()?, event.take(1)?);
        for _ in 0..event.number()? {
            let type_id = event.number()?;
            for _ in 0..event.number()? {
                self.0.insert((type_id, event.number()?), types.value(type_id, &mut event, 0)?);
            }
        }
        Some(())
    }

    fn field<'a>(&'a self, of: &'a Value<'t>, name: &str) -> Option<&'a Value<'t>> {
        if let Value::Constant(key) = of { self.0.get(key)?.field(name) } else { of.field(name) }
    }

    /// That of a class or a method.
    fn name<'a>(&'a self, of: &'a Value<'t>) -> Option<&'a str> {
        if let Value::Text(text) = self.field(self.field(of, "name")?, "string")? { Some(text) } else { None }
    }

    fn frame(&self, frame: &Value<'t>) -> Option<Frame> {
        let (method, &Value::Number(line)) = (frame.field("method")?, frame.field("lineNumber")?) else { return None };
        let line = u32::try_from(line).ok().filter(|line| (1..=u16::MAX.into()).contains(line))?;
        Some(Frame {
            owner: source_name(self.name(self.field(method, "type")?)?),
            location: Location { file: String::new(), line },
        })
    }
}

#[derive(Default)]
struct Type {
    name: String,
    fields: Vec<Field>,
}

struct Field {
    name: String,
    type_id: u64,
    is_constant: bool,
    is_list: bool,
}

#[derive(Default)]
struct Types(FxHashMap<u64, Type>);

impl Types {
    fn read(mut event: Reader<'_>) -> Option<Self> {
        // Its size, type, start, duration and id.
        (0..5).try_for_each(|_| event.number().map(drop))?;
        let strings: Vec<_> = (0..event.number()?).map(|_| event.text()).collect::<Option<_>>()?;
        let mut types = Self::default();
        types.read_element(&mut event, &strings, None, 0).map(|()| types)
    }

    /// The metadata is a tree like XML's, in which a `class` has `field` children.
    fn read_element(
        &mut self,
        event: &mut Reader<'_>,
        strings: &[String],
        class: Option<u64>,
        depth: usize,
    ) -> Option<()> {
        let string = |event: &mut Reader<'_>| strings.get(usize::try_from(event.number()?).ok()?).map(String::as_str);
        let tag = string(event).filter(|_| depth < MAX_NESTING)?;
        let attributes = (0..event.number()?).map(|_| Some((string(event)?, string(event)?)));
        let attributes: FxHashMap<_, _> = attributes.collect::<Option<_>>()?;
        let (name, id) = (|| Some((*attributes.get("name")?).to_owned()), |key| attributes.get(key)?.parse().ok());
        let own_id = if tag == "class" { Some(id("id")?) } else { None };
        if let Some(id) = own_id {
            self.0.insert(id, Type { name: name()?, fields: Vec::new() });
        } else if tag == "field" {
            let (is_constant, is_list) =
                (attributes.contains_key("constantPool"), attributes.contains_key("dimension"));
            self.0.get_mut(&class?)?.fields.push(Field { name: name()?, type_id: id("class")?, is_constant, is_list });
        }
        (0..event.number()?).try_for_each(|_| self.read_element(event, strings, own_id, depth + 1))
    }

    fn value(&self, type_id: u64, bytes: &mut Reader<'_>, depth: usize) -> Option<Value<'_>> {
        let ty = self.0.get(&type_id).filter(|_| depth < MAX_NESTING)?;
        let mut field = |field: &Field| {
            let length =
                if field.is_list { Some(bytes.number().filter(|&n| n <= bytes.0.len() as u64)?) } else { None };
            let mut one = || match field.is_constant {
                true => Some(Value::Constant((field.type_id, bytes.number()?))),
                false => self.value(field.type_id, bytes, depth + 1),
            };
            match length {
                Some(length) => (0..length).map(|_| one()).collect::<Option<_>>().map(Value::List),
                None => one(),
            }
        };
        match &*ty.name {
            _ if !ty.fields.is_empty() => {
                Some(Value::Struct(ty, ty.fields.iter().map(&mut field).collect::<Option<_>>()?))
            }
            "java.lang.String" => bytes.text().map(Value::Text),
            "boolean" | "byte" => bytes.take(1).map(|_| Value::Other),
            "float" => bytes.take(4).map(|_| Value::Other),
            "double" => bytes.take(8).map(|_| Value::Other),
            _ => bytes.number().map(Value::Number),
        }
    }
}

#[derive(Clone)]
struct Reader<'a>(&'a [u8]);

impl<'a> Reader<'a> {
    fn take(&mut self, length: u64) -> Option<&'a [u8]> {
        self.0.split_off(..usize::try_from(length).ok()?)
    }

    /// Seven bits to a byte, low end first. A ninth byte has eight.
    fn number(&mut self) -> Option<u64> {
        let mut number = 0;
        for shift in (0..56).step_by(7) {
            let byte = *self.0.split_off_first()?;
            number |= u64::from(byte & 0x7f) << shift;
            if byte < 0x80 {
                return Some(number);
            }
        }
        Some(number | u64::from(*self.0.split_off_first()?) << 56)
    }

    /// A null, and a reference to the pool of strings, come out empty. No name is either.
    fn text(&mut self) -> Option<String> {
        let encoding = self.take(1)?[0];
        let length = if encoding < 2 { 0 } else { self.number()? };
        match encoding {
            0..=2 => Some(String::new()),
            3 => Some(String::from_utf8_lossy(self.take(length)?).into_owned()),
            4 => (0..length).map(|_| Some(char::from_u32(self.number()? as u32).unwrap_or('?'))).collect(),
            5 => Some(self.take(length)?.iter().map(|&byte| char::from(byte)).collect()),
            _ => None,
        }
    }
}
