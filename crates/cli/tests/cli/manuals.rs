//! Completions and the man page.

use std::process::Command;

use crate::support::{EXECUTABLE, firsthand};

#[test]
fn bash_completes_commands_and_flags() {
    let script = r#"source <("$0" completions bash)
        complete() { COMP_WORDS=(firsthand "$@"); COMP_CWORD=$#; _firsthand firsthand "${@: -1}" "${COMP_WORDS[$#-1]}"; echo "${COMPREPLY[@]}"; }
        complete ver; complete heap su; complete lease acquire --sh"#;
    let output = Command::new("bash").args(["-c", script, EXECUTABLE]).output().unwrap();
    assert_eq!(String::from_utf8_lossy(&output.stdout), "verify\nsuspects\n--shared\n");
}

#[test]
fn the_man_page_has_every_command_with_its_flags() {
    let page = String::from_utf8(firsthand(&["man"]).output().unwrap().stdout).unwrap();
    for part in
        [".TH firsthand 1", ".SS \"firsthand heap roots\"", ".SS \"firsthand lease acquire\"", "\\-\\-max\\-hops"]
    {
        assert!(page.contains(part), "{part} is not in {page}");
    }
}

#[test]
fn a_command_without_a_record_neither_offers_nor_takes_its_flags() {
    for (command, code) in [("man", 2), ("completions bash", 2), ("mcp", 2), ("hook pre", 1)] {
        let output = |line: String| firsthand(&line.split(' ').collect::<Vec<_>>()).output().unwrap();
        assert!(!String::from_utf8_lossy(&output(format!("{command} --help")).stdout).contains("--json"), "{command}");
        for line in [format!("{command} --json"), format!("--json {command}")] {
            assert_eq!(output(line).status.code(), Some(code), "{command}");
        }
    }
}

#[test]
fn help_is_no_failure_when_its_reader_has_gone() {
    let (_, writer) = std::io::pipe().unwrap();
    assert_eq!(firsthand(&["--help"]).stdout(writer).status().unwrap().code(), Some(0));
}
