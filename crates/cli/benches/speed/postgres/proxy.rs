//! Makes a server on loopback seem far away.

use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown, TcpListener, TcpStream};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Gives a port that leads to `port`, with `delay` added to each round trip.
pub fn start(port: u16, delay: Duration) -> io::Result<u16> {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
    let own = listener.local_addr()?.port();
    let connect = move |client: TcpStream| {
        let server = TcpStream::connect((Ipv4Addr::LOCALHOST, port))?;
        relay(client.try_clone()?, server.try_clone()?, Duration::ZERO)?;
        relay(server, client, delay)
    };
    thread::spawn(move || listener.incoming().flatten().for_each(|client| drop(connect(client))));
    Ok(own)
}

/// Each piece is late by `delay` from its own arrival, as on a long wire, so a pipeline pays only once.
fn relay(mut from: TcpStream, mut to: TcpStream, delay: Duration) -> io::Result<()> {
    to.set_nodelay(true)?;
    let (sender, pieces) = mpsc::channel();
    thread::spawn(move || {
        let mut buffer = vec![0; 1 << 16];
        while let Ok(count @ 1..) = from.read(&mut buffer) {
            let _ = sender.send((Instant::now() + delay, buffer[..count].to_vec()));
        }
    });
    thread::spawn(move || {
        for (due, piece) in pieces {
            thread::sleep(due.saturating_duration_since(Instant::now()));
            to.write_all(&piece)?;
        }
        to.shutdown(Shutdown::Write)
    });
    Ok(())
}
