//! An earlier pass does not stand for a tree that has changed unseen, or for a run whose result was lost.

use std::fs::File;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use super::{COMMIT, Repo};

#[test]
fn a_failure_that_cannot_be_stored_takes_the_earlier_pass_with_it() {
    let repo = Repo::requiring("! test -e ../pid || kill -9 $(cat ../pid)");
    repo.must("firsthand verify --run");
    assert_eq!(repo.bash("echo $$ > ../pid; exec firsthand run tests"), None);
    repo.stands("verify", &["stale: a later run on this tree has not ended"]);

    let repo = Repo::requiring("test -e ../ok");
    repo.must("touch ../ok && firsthand verify --run && rm ../ok");
    let lock = File::open(repo.root.join(".firsthand")).unwrap();
    lock.lock().unwrap();
    assert_eq!(repo.bash("firsthand run tests"), Some(2));
    drop(lock);
    repo.stands("verify", &["stale", "result was lost"]);
    repo.must("touch ../ok && firsthand verify --run");
}

#[test]
fn a_write_through_a_mapping_is_seen() {
    let repo = Repo::requiring("true");
    let script = "import mmap, time\nopen('db', 'wb').write(bytes(4096))\nwith open('db', 'r+b') as file: map = mmap.mmap(file.fileno(), 0)\n\
                  map[0] = 1\ntime.sleep(0.2)\nprint(flush=True)\ninput()\nmap[1] = 2";
    let mut python = repo.within(Command::new("python3"));
    let mut python = python.args(["-c", script]).stdin(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    BufReader::new(python.stdout.take().unwrap()).read_line(&mut String::new()).unwrap();
    repo.must("firsthand init && firsthand verify --run");
    python.stdin.take().unwrap().write_all(b"\n").unwrap();
    assert!(python.wait().unwrap().success());
    repo.stands("verify", &["stale"]);
}

#[test]
fn a_submodule_that_is_not_initialised_counts_by_its_commit_and_its_files() {
    let repo = Repo::requiring("true");
    let point_at = |digit: &str| format!("git update-index --add --cacheinfo 160000,{},lib", digit.repeat(40));
    repo.must(&format!("mkdir lib && {} && {COMMIT} && firsthand verify --run", point_at("1")));
    repo.stands("verify --commit HEAD", &["fresh"]);
    for change in [point_at("2"), "echo new > lib/file".to_owned(), "echo other > lib/file".to_owned()] {
        repo.must(&format!("firsthand verify --run && {change}"));
        repo.stands("verify", &["stale"]);
    }
}
