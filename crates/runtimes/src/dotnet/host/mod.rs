//! The child process that loads the runtime's debugging library (the DAC) and answers from it.

mod com;
mod data_target;
mod handle_tables;
mod handles;
mod layouts;
mod loader;
mod metadata;
mod regions;
mod sos;
mod stacks;
mod statics;
mod types;

use std::io;
use std::process::ExitCode;

use rustc_hash::FxHashMap;

use self::data_target::DataTarget;
use self::sos::{Sos, ThreadData};
use super::protocol::{self, Request, RootSet, RootSource};

/// A failure completes the sentence "the runtime's debugging library ...".
type Answer<T> = Result<T, String>;

/// Answers requests until the reader hangs up.
pub(crate) fn serve() -> ExitCode {
    let _ = serve_until_error();
    ExitCode::from(2)
}

fn serve_until_error() -> io::Result<()> {
    let (memory, mut requests, mut answers) = firsthand_sys::helper::report_for_duty()?;
    let (requests, channel) = (&mut requests, &mut answers);
    let Request::Load { library, runtime_base, major_version, is_live } = protocol::receive(requests)? else {
        return Err(io::ErrorKind::InvalidData.into());
    };
    let loaded =
        DataTarget::leak(memory, runtime_base, is_live).and_then(|target| Ok((Sos::load(&library, target)?, target)));
    protocol::send(channel, &loaded.as_ref().map(|_| ()))?;
    let (sos, target) = loaded.map_err(io::Error::other)?;
    let mut host = Host {
        sos,
        target,
        major_version,
        threads: Vec::new(),
        loader_allocators: FxHashMap::default(),
        type_tokens: FxHashMap::default(),
    };

    loop {
        match protocol::receive(requests)? {
            Request::Load { .. } => Err(io::ErrorKind::InvalidData.into()),
            Request::Regions { threads } => {
                target.restart(threads);
                host.sos.forget();
                protocol::send(channel, &host.regions())
            }
            Request::Roots => protocol::send(channel, &host.roots()),
            Request::Types { method_tables } => protocol::send(channel, &host.type_facts(&method_tables)),
            Request::Field { method_table, offset } => protocol::send(channel, &host.field_at(method_table, offset)),
            Request::StaticField { method_table, field } => {
                protocol::send(channel, &host.static_name(method_table, field))
            }
            Request::Method { method } => protocol::send(channel, &host.sos.method_name(method)),
            Request::DefinedTypes => protocol::send(channel, &host.defined_types()),
            Request::Methods { image, type_name } => protocol::send(channel, &host.methods(&image, &type_name)),
            Request::Supertypes { method_tables } => protocol::send(channel, &host.supertypes(&method_tables)),
            Request::Layout { method_table } => protocol::send(channel, &host.layout(method_table)),
            Request::Homes { method_tables } => protocol::send(channel, &host.homes(&method_tables)),
            Request::Threads => protocol::send(channel, &host.thread_facts()),
        }?;
    }
}

struct Host {
    sos: Sos,
    target: &'static DataTarget,
    major_version: u32,
    /// The runtime's live threads, each with its address.
    threads: Vec<(u64, ThreadData)>,
    /// Each collectible assembly's loader allocator by its handle, as it was when the roots were read.
    loader_allocators: FxHashMap<u64, u64>,
    /// For each module that has been searched, its types by name.
    type_tokens: FxHashMap<u64, FxHashMap<String, u32>>,
}

impl Host {
    fn roots(&mut self) -> Answer<RootSet> {
        let mut roots = RootList::default();
        self.add_handles(&mut roots)?;
        self.add_statics(&mut roots)?;
        // An object that is being finalized is also on the finalizer's stack.
        self.add_finalizer_queues(&mut roots)?;
        self.add_stacks(&mut roots);
        Ok(roots.set)
    }
}

#[derive(Default)]
struct RootList {
    set: RootSet,
    source_ids: FxHashMap<RootSource, u32>,
}

impl RootList {
    fn id_of(&mut self, source: RootSource) -> u32 {
        *self.source_ids.entry(source).or_insert_with(|| {
            self.set.sources.push(source);
            self.set.sources.len() as u32 - 1
        })
    }

    /// Null holds nothing.
    fn add(&mut self, address: u64, source: RootSource) {
        if address != 0 {
            let id = self.id_of(source);
            self.set.roots.push((address, id));
        }
    }
}

fn unreadable(what: &str, address: u64) -> String {
    format!("points to {what} at {address:#x}, which cannot be read")
}
