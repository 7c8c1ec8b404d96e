//! The benchmark's yardstick: it hashes, writes, syncs and renames, and takes no other care.
//!
//! `minimal TARGET EXPECTED_DIGEST CONTENT [FOLDER_TO_SYNC]`

use std::error::Error;
use std::fs::{self, File};
use std::io::Write;

use firsthand_replace::digest;

fn main() -> Result<(), Box<dyn Error>> {
    let arguments: Vec<_> = std::env::args().collect();
    let [_, target, expected, content, folders @ ..] = &arguments[..] else { return Err("too few arguments".into()) };
    if digest(&fs::read(target)?).to_string() != *expected {
        return Err("the target is not what was expected".into());
    }
    let (content, sibling) = (fs::read(content)?, format!("{target}.new"));
    let mut file = File::create(&sibling)?;
    file.write_all(&content)?;
    file.sync_all()?;
    fs::rename(sibling, target)?;
    folders.iter().try_for_each(|folder| File::open(folder)?.sync_all())?;
    println!("{}", digest(&content));
    Ok(())
}
