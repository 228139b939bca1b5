//! The statements that remove what is old. Each first marks the highest number that it takes away.

use super::{Query, values};
use crate::Forget;

const RAISE: &str = "ON CONFLICT (name) DO UPDATE SET number = excluded.number WHERE marks.number < excluded.number";

pub fn queries(forget: &Forget) -> Vec<Query> {
    match forget {
        Forget::Run(id) => {
            let run = |sql: &str| Query::new(sql, values![id]);
            // A prompt's id is its run's, a dash and a number. `.` is the character after the dash.
            let prompts = |sql: String| Query::new(sql, values![&format!("{id}-"), &format!("{id}."), id]);
            let its_prompts = "FROM prompts WHERE id > ?1 AND id < ?2 AND run = ?3";
            vec![
                prompts(format!(
                    "INSERT INTO marks SELECT 'prompts', number {its_prompts} ORDER BY number + 0 DESC LIMIT 1 {RAISE}"
                )),
                prompts(format!("DELETE {its_prompts}")),
                run(&format!("INSERT INTO marks SELECT 'runs', number FROM runs WHERE id = ?1 {RAISE}")),
                run(&format!("DELETE FROM records WHERE {}", super::read::OF_RUN)),
                run("DELETE FROM runs WHERE id = ?1"),
            ]
        }
        Forget::Events { conversation, through } => vec![
            Query::new(
                format!("INSERT INTO marks VALUES (?1, ?2) {RAISE}"),
                values![&format!("events/{conversation}"), *through],
            ),
            Query::new("DELETE FROM events WHERE conversation = ?1 AND seq <= ?2", values![conversation, *through]),
        ],
        Forget::EventNumbers { through } => {
            vec![Query::new(format!("INSERT INTO marks VALUES ('events', ?1) {RAISE}"), values![*through])]
        }
        Forget::Payload(seq) => vec![Query::new("UPDATE audit SET payload = NULL WHERE seq = ?1", values![*seq])],
    }
}
