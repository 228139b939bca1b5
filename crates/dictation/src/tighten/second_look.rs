//! The tagger may take a sentence for part of the aside beside it. So the model looks at each cut that has a fact.

use sayso_models::{Cx, Models};

use super::cuts::Tagged;
use super::model::ROLE;
use crate::asking::Asker;

const SYSTEM: &str = "Someone dictates a note. Say what the words in brackets are: `content` of the note, even in part; \
    `withdrawn`, because the speaker then takes them back or corrects them; or an `aside` that has nothing to do with it.";
const EXAMPLES: [(&str, &str); 10] = [
    ("[Mind the step, Tom, it's wet.] Then part two is the harbour.", "aside"),
    ("[Hadrian's Wall.] Everyone starts with the soldiers, and I'd rather start with the socks.", "content"),
    ("[The guest is Bo Lund.] No, he can't make it, so it's Ana Ruiz.", "withdrawn"),
    ("[Part two is ten minutes on the new car park.] No, scrap that, it's dull. Part two is the library.", "withdrawn"),
    (
        "[Then a tip on bread, forty minutes in a hot oven.] Oops, dropped my keys. And we close with letters.",
        "content",
    ),
    ("[Two sugars please, and I'll be down in five minutes.] Where was I. The guest is Ida Moss.", "aside"),
    ("[one ticket to Leeds please cheers and so put it out on friday]", "content"),
    ("[It cost about two hundred, no, hang on, that was the old one,] three hundred pounds.", "withdrawn"),
    ("[It's six in the morning and I'm on my second coffee.] So this one is about owls.", "aside"),
    ("[Say that the fair is on the ninth of May this year.] Rex, get down! Then the weather.", "content"),
];
/// In words.
const AFTER: usize = 20;
const MOST_ASKED: usize = 8;
/// The model leans towards content, and gives a plain aside up to three quarters.
const SURE: f32 = 0.8;

pub async fn restore_content(models: &Models, tagged: &mut Tagged, cx: &Cx) {
    for cut in tagged.cuts_with_values().into_iter().take(MOST_ASKED) {
        let (said, examples) = (&tagged.said, EXAMPLES.map(|(text, verdict)| (text.into(), verdict)).into());
        let asked = format!("[{}] {}", said.part(cut.clone()), said.part(cut.end..said.len().min(cut.end + AFTER)));
        let reply =
            Asker { models, role: ROLE, cx }.choose(SYSTEM, examples, asked, &["content", "withdrawn", "aside"]);
        if reply.await.is_some_and(|(verdict, odds)| verdict == "content" && odds >= SURE) {
            tagged.restore(cut);
        }
    }
}
