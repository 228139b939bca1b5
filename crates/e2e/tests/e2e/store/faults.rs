//! A database that goes away, and connections that break at the worst moment.

use std::sync::Arc;

use sayso_machine::id::RunId;
use sayso_store::*;
use sayso_testkit::Postgres;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::watch;

use super::samples::*;
use super::{database, fresh, open};

/// What happens to the next transaction that writes the text `fateful`.
#[derive(Clone, Copy, PartialEq)]
enum Fate {
    Fine,
    WritesLost,
    AnswerLost,
}

/// A URL that leads to the same database through a relay, and the fate that the relay deals once.
async fn relay(postgres: &Postgres, url: &str) -> (String, Arc<watch::Sender<Fate>>) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let (port, fate) = (postgres.port(), Arc::new(watch::Sender::new(Fate::Fine)));
    let url = url.replace(&format!(":{port}/"), &format!(":{}/", listener.local_addr().unwrap().port()));
    let shared = Arc::clone(&fate);
    tokio::spawn(async move {
        while let Ok((client, _)) = listener.accept().await {
            let server = TcpStream::connect(("127.0.0.1", port)).await.unwrap();
            tokio::spawn(pass_on(client, server, Arc::clone(&shared)));
        }
    });
    (url, fate)
}

async fn pass_on(mut client: TcpStream, mut server: TcpStream, next: Arc<watch::Sender<Fate>>) -> std::io::Result<()> {
    let has = |bytes: &[u8], text: &[u8]| bytes.windows(text.len()).any(|window| window == text);
    let (mut up, mut down, mut fate) = (vec![0; 1 << 16], vec![0; 1 << 16], Fate::Fine);
    loop {
        tokio::select! {
            count = client.read(&mut up) => {
                let sent = &up[..count?];
                if has(sent, b"fateful") {
                    fate = next.send_replace(Fate::Fine);
                }
                match fate {
                    _ if sent.is_empty() => return Ok(()),
                    Fate::WritesLost => return Ok(()),
                    Fate::Fine | Fate::AnswerLost => server.write_all(sent).await?,
                }
            }
            count = server.read(&mut down) => {
                let answer = &down[..count?];
                if answer.is_empty() || (fate == Fate::AnswerLost && has(answer, b"SELECT")) {
                    return Ok(());
                }
                client.write_all(answer).await?;
            }
        }
    }
}

#[tokio::test]
async fn a_commit_that_is_cut_off_happens_once_and_is_acknowledged() {
    let (postgres, url) = database();
    let (url, next) = relay(&postgres, &url).await;
    let store = open(&url).await;
    for (seq, fate) in (1..).zip([Fate::AnswerLost, Fate::WritesLost, Fate::Fine]) {
        next.send_replace(fate);
        let committed = store.commit(vec![event("c", "fateful")]).await.unwrap();
        assert_eq!(committed.event_seqs, [seq]);
    }
}

#[tokio::test]
async fn it_says_so_while_the_database_is_down_and_goes_on_once_it_is_back() {
    let (postgres, store) = fresh().await;
    let records = async || store.journal(&RunId::new("r")).await.map(|journal| journal.unwrap().records.len());
    store.commit(vec![start("r"), append("r", 0, 0, &["1"])]).await.unwrap();
    assert_eq!(records().await, Ok(1));
    postgres.crash();
    for error in [records().await.unwrap_err(), store.commit(vec![append("r", 1, 0, &["2"])]).await.unwrap_err()] {
        assert!(matches!(&error, StoreError::Unavailable(why) if why.contains("127.0.0.1")), "{error}");
    }
    postgres.resume();
    store.commit(vec![append("r", 1, 0, &["2"])]).await.unwrap();
    assert_eq!(records().await, Ok(2));
    postgres.restart();
    assert_eq!(records().await, Ok(2));
    store.commit(vec![append("r", 2, 0, &["3"])]).await.unwrap();
}
