//! Links `firsthand-hook` statically where the C library allows: loading shared ones is a third of a hook's time.
//!
//! Cargo has `crt-static` only for a whole build, and `firsthand` must be able to load .NET's library. So
//! for this one executable, the linker finds scripts that stand for the archives before it finds those libraries.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

const STAND_INS: [(&str, &str); 3] = [
    ("libc.so", "GROUP(libc.a libgcc.a libgcc_eh.a)"),
    ("libgcc_s.so", "GROUP(libgcc_eh.a libgcc.a)"),
    ("libm.so", "INPUT(libm.a)"),
];

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed=build.rs");
    let variable = |name| env::var(name).unwrap_or_default();
    let folder = PathBuf::from(variable("OUT_DIR"));
    for (name, script) in STAND_INS {
        fs::write(folder.join(name), script)?;
    }
    let arguments = [format!("-L{}", folder.display()), "-static".to_owned(), "-no-pie".to_owned()];
    let is_plain_build = variable("HOST") == variable("TARGET") && variable("RUSTC_LINKER").is_empty();
    if is_plain_build && variable("TARGET").ends_with("linux-gnu") && links_and_runs(&folder, &arguments)? {
        arguments.iter().for_each(|argument| println!("cargo::rustc-link-arg-bin=firsthand-hook={argument}"));
    }
    Ok(())
}

/// Not every system has the archives, and a build's own flags may not go with them.
fn links_and_runs(folder: &Path, arguments: &[String]) -> io::Result<bool> {
    let (source, program) = (folder.join("trial.rs"), folder.join("trial"));
    fs::write(&source, "fn main() { assert!(std::thread::spawn(|| panic!()).join().is_err()); }")?;
    let mut rustc = Command::new(env::var_os("RUSTC").unwrap_or("rustc".into()));
    rustc.arg(source).arg("-o").arg(&program).args(arguments.iter().map(|argument| format!("-Clink-arg={argument}")));
    rustc.args(env::var("CARGO_ENCODED_RUSTFLAGS").unwrap_or_default().split('\x1f').filter(|flag| !flag.is_empty()));
    Ok(rustc.output()?.status.success() && Command::new(program).output().is_ok_and(|trial| trial.status.success()))
}
