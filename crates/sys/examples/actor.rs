//! A process for the tests to look at. It does what each line of its input says, and answers with a line.

use std::io::{self, Write};
use std::net::TcpListener;
use std::process::{self, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::{env, mem, thread};

use firsthand_sys::Process;
use firsthand_sys::supervise::Launch;

static COUNTER: AtomicU64 = AtomicU64::new(0);

fn rest() -> ! {
    loop {
        thread::park();
    }
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    if env::args().nth(1).is_some_and(|role| role == "rest") {
        rest();
    }
    let own = env::current_exe()?;
    for line in io::stdin().lines() {
        match line?.split(' ').collect::<Vec<_>>()[..] {
            ["exit", code] => process::exit(code.parse()?),
            ["arguments"] => println!("{:?}", env::args().skip(1).collect::<Vec<_>>()),
            ["flood", length] => {
                io::stdout().write_all(&vec![b'o'; length.parse()?])?;
                io::stderr().write_all(&vec![b'e'; length.parse()?])?;
            }
            ["spawn"] => {
                let mut child = Command::new(&own);
                println!(
                    "{}",
                    firsthand_sys::helper::outlasting_us(&mut child).arg("rest").stdin(Stdio::null()).spawn()?.id()
                );
            }
            ["supervise"] => {
                let child = Launch::new(&[own.as_os_str(), "rest".as_ref()], &env::current_dir()?)?.start()?;
                println!("{}", child.tree.pid());
                mem::forget(child);
            }
            ["listen"] => {
                let listener = TcpListener::bind("127.0.0.1:0")?;
                // Wine knows whose a socket is only once it has been used.
                listener.ttl()?;
                println!("{}", listener.local_addr()?);
                mem::forget(listener);
            }
            ["count"] => {
                thread::spawn(|| (0..u64::MAX).for_each(|count| COUNTER.store(count, Ordering::Relaxed)));
                println!("{}", COUNTER.as_ptr().addr());
            }
            ["hold", pid] => {
                Process::open(pid.parse()?)?.while_paused(|_| {
                    println!("held");
                    rest()
                })?;
            }
            ref other => return Err(format!("unknown order {other:?}").into()),
        }
    }
    Ok(())
}
