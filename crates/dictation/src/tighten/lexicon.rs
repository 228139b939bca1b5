//! The classes of English words that the editor tells apart. Each list has a space between each two words.

use sayso_text::among;

pub const DETERMINERS: &str = "the a an my our your his her their its this that these those some any each every";
pub const PREPOSITIONS: &str = "of to in on at for with from by about into onto over under after before between \
    through during until till around near per via without across against towards since";
pub const JOINERS: &str = "and but or so then also plus";
pub const SUBORDINATORS: &str =
    "if when whenever unless because while although though whether once that which who where whereas cause";
pub const QUESTION_WORDS: &str = "what when where which who whom whose why how what's when's where's who's how's";
/// Pronouns that can only be the subject of a clause.
pub const SUBJECTS: &str = "i we he she they i'm i've i'll i'd we're we've we'll we'd he's he'll he'd she's she'll \
    she'd they're they've they'll they'd it's it'll it'd that's that'll there's you're you've you'll you'd let's";
pub const PRONOUNS: &str = "it you me us him them there here one";
pub const BE: &str = "am is are was were be been being it's that's he's she's they're we're i'm you're there's";
pub const AUXILIARIES: &str = "am is are was were has have had do does did can could will would shall should may \
    might must isn't aren't wasn't weren't hasn't haven't hadn't doesn't don't didn't can't cannot couldn't won't \
    wouldn't shouldn't mustn't";
pub const ADVERBS: &str = "really very just also only then always never still even maybe probably definitely \
    usually quite pretty totally super actually basically already now first finally not";
/// Common verbs, in their plain form.
pub const VERBS: &str = "add announce answer ask avoid begin book bring buy call cancel change check choose close \
    come compare confirm cost cover cut describe discuss do drop email end explain feel find finish fix focus follow \
    forget get give go hand have hear help include interview introduce invite keep know lead leave let like look make \
    meet mention move need offer open order pause pay pick plan play plug point post prefer present print promise publish \
    put quote read recap record remember remind run say see seem send set share show sign skip sound speak spend \
    start stay stop suggest summarise summarize take talk tease tell thank think try turn update use wait walk want \
    warn welcome work wrap write";
const PAST_TENSES: &str = "said told sent wrote went came got took made gave knew thought found left kept paid \
    ran saw broke won lost built began fell sank flew";
const NEGATIONS: &str = "not no never nobody nothing none nowhere neither nor cannot without avoid dont cant wont \
    didnt doesnt isnt shouldnt nicht kein keine nie pas jamais nunca não non niet geen";
/// Frequent in English, and no words of its neighbours.
const ENGLISH: &str = "the and that with this you it it's we should have for of to be my our about they please \
    don't can what i'm at but i did from than";
/// Frequent in the languages that share the alphabet, and no words of English.
const FOREIGN: &str = "der das und ist nicht ich wir ein eine mit zu le les et est je nous une des pour que el los \
    las una para por con y es il che di per não uma os het een van ik och att det jag de la en";

pub fn is_function_word(key: &str) -> bool {
    [DETERMINERS, PREPOSITIONS, JOINERS, SUBORDINATORS, QUESTION_WORDS, SUBJECTS, PRONOUNS, BE, AUXILIARIES, ADVERBS]
        .iter()
        .any(|list| among(key, list))
        || among(key, "as than no yes please too again up out off all")
}

pub fn is_content(key: &str) -> bool {
    !key.is_empty() && !is_function_word(key)
}

pub fn is_negation(key: &str) -> bool {
    key.ends_with("n't") || among(key, NEGATIONS)
}

/// Whether a clause cannot end with this word.
pub fn wants_more(key: &str) -> bool {
    among(key, "the a an my our your their its every very of to at for with from into and but or because if")
        || among(key, SUBJECTS)
}

/// The plain form of a verb that ends in `s`.
pub fn plain_verb(key: &str) -> Option<String> {
    let stem = key.strip_suffix('s').filter(|stem| stem.len() > 2 && !stem.ends_with(['s', '\'', 'u']))?;
    Some(match (stem.strip_suffix("ie"), stem.strip_suffix('e')) {
        (Some(root), _) if root.len() > 1 => format!("{root}y"),
        (_, Some(root)) if ["ss", "sh", "ch", "x", "zz", "o", "cus"].iter().any(|end| root.ends_with(end)) => {
            root.into()
        }
        _ => stem.into(),
    })
}

/// Whether the word is a verb that has a subject before it.
pub fn is_finite(key: &str) -> bool {
    among(key, AUXILIARIES)
        || among(key, PAST_TENSES)
        || (key.len() > 3 && key.ends_with("ed") && !key.ends_with("eed"))
        || plain_verb(key).is_some_and(|verb| among(&verb, VERBS))
}

pub fn is_english<'a>(keys: impl Iterator<Item = &'a str> + Clone) -> bool {
    let count = |test: &dyn Fn(&str) -> bool| keys.clone().filter(|key| test(key)).count();
    let other_script = count(&|key| key.chars().any(|c| c.is_alphabetic() && c > '\u{24f}'));
    count(&|key| among(key, ENGLISH)) >= count(&|key| among(key, FOREIGN)) + other_script
}
