//! Questions about setting Sayso up, to which a model could only invent an answer.

use sayso_text::pattern::FEW;
use sayso_text::patterns;

const HOW: &str = "^(?:[^ ,]+ , )?(?:how (?:do|can|could|would) (?:i|we)|how to|can i|where do i)";
/// The question ends here or names Sayso, so it is about no other program.
const HERE: &str = "(?: (?:to|in|with|for|on) (?:you|sayso)| here)?$";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Setup {
    Tools,
    Rules,
    Model,
    Schedules,
    /// The time zone and the workspace.
    Surroundings,
}

patterns! {
    TOOLS = "{HOW} (?:(?:add|connect|give you)(?: an?| another| more| new| my)* (?:tools?|mcp servers?|integrations?)\
        |connect(?: you to)? (?:my )?(?:e ?mail|gmail|slack|calendar|github)){HERE}";
    RULES = "{HOW} (?:(?:turn|switch) off|disable|skip|change|edit|add)(?: the| an?| your)? (?:(?:approval )?gate|approvals|approval rules?){HERE}\
        |{HOW} (?:stop you{FEW} asking|make you stop asking|let you{FEW} without asking|always allow (?:a tool|this|that|it){HERE})";
    MODEL = "{HOW} (?:change|switch|use|choose)(?: to)? (?:your|the|another|a (?:different|better|bigger|larger)) (?:model|llm){HERE}";
    SCHEDULES = "{HOW} (?:stop|pause|cancel|remove|delete|resume) (?:an?|the|my|that) (?:schedule|reminder|automation){HERE}";
    SURROUNDINGS = "(?:what|where) is (?:my|your|the) (?:time ?zone|workspace)$|(?:what|which) (?:time ?zone|folder|directory|workspace) (?:are|do) you (?:in|use|using|work in|working in)$";
}

/// `question` is in plain form.
pub(super) fn read(question: &str) -> Option<Setup> {
    let shapes = [
        (&TOOLS, Setup::Tools),
        (&RULES, Setup::Rules),
        (&MODEL, Setup::Model),
        (&SCHEDULES, Setup::Schedules),
        (&SURROUNDINGS, Setup::Surroundings),
    ];
    shapes.into_iter().find_map(|(shape, setup)| shape.is_in(question).then_some(setup))
}
