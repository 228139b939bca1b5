//! The least HTTP that will do, so that a benchmark's client takes little of the machine from the server.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::TcpStream;

use anyhow::{Result, ensure};

pub fn write_http(socket: &mut BufReader<TcpStream>, head: &str, body: &str) -> io::Result<()> {
    let message = format!("{head}\r\ncontent-type: application/json\r\ncontent-length: {}\r\n\r\n{body}", body.len());
    socket.get_mut().write_all(message.as_bytes())
}

pub fn read_http(socket: &mut BufReader<TcpStream>) -> Result<String> {
    let (mut line, mut length, mut body) = (String::new(), 0, String::new());
    while line != "\r\n" {
        line.clear();
        ensure!(socket.read_line(&mut line)? > 0, "the connection closed");
        length = line.strip_prefix("content-length:").map_or(Ok(length), |it| it.trim().parse())?;
    }
    socket.take(length).read_to_string(&mut body)?;
    Ok(body)
}
