//! Text that takes room and answers no question. It has no digit, so no number is found by chance.

use derot_pack::tokens;
use fastrand::Rng;

const PARTS: &str = "boiler|conveyor|freight lift|water pump|loading ramp|cold store|sorting belt|\
    generator|weighbridge|roof fan|printing press|dock crane|furnace|paint booth|air compressor";
const PLACES: &str = "north yard|east wing|old mill|lower quay|main hall|west annex|timber shed|\
    south gate|upper floor|river works|packing room|back lot";
const SIGNS: &str = "began to rattle|ran far too hot|stopped without warning|gave off thin smoke|\
    slowed to a crawl|leaked onto the floor|tripped its breaker|would not start|shook on its mounts";
const CAUSES: &str = "a worn bearing|a loose wire|a blocked filter|a cracked hose|a bent shaft|\
    a stuck valve|a frayed strap|a rusted hinge|a split seal|a jammed roller";
const CREWS: &str = "night shift|morning crew|site engineer|apprentice|contractor|duty fitter";
const TIMES: &str = "dawn|noon|dusk|the first break|the change of shift|closing time";
/// Each paragraph tells one repair, with one sentence from each row.
const STORY: [&str; 5] = [
    "Shortly before TIME, the PART in the PLACE SIGN.|The PART in the PLACE SIGN around TIME.|\
        At TIME, word came from the PLACE that the PART SIGN.",
    "The CREW shut it down and took off the covers.|Work nearby was halted while the CREW looked \
        it over.|It fell to the CREW to find out why.",
    "The trouble turned out to be CAUSE.|After some searching, they traced this to CAUSE.|\
        Nothing seemed amiss until they came upon CAUSE.",
    "They fetched a spare from the stores and fitted it.|That was mended on the spot with what was \
        to hand.|A new piece was sent for, and went in the same day.",
    "Since then the PART has given no trouble.|The PLACE was soon back at work.|\
        They watched the PART for a while, and then signed it off.",
];
const MODULES: &str = "cart|orders|billing|search|mailer|stock|refunds|session|export|pricing";
const VERBS: &str = "load|merge|parse|render|check|sort|fetch|store|clean|split";
const NOUNS: &str = "items|rows|totals|labels|entries|names|lines|rates|fields|events";

pub fn pick(rng: &mut Rng, list: &'static str) -> &'static str {
    list.split('|').nth(rng.usize(..list.split('|').count())).unwrap_or(list)
}

/// Sentences that come to at most `room` tokens, with the breaks between paragraphs.
pub fn prose(rng: &mut Rng, room: usize) -> Vec<String> {
    let paragraph = || {
        let lists = [PARTS, PLACES, SIGNS, CAUSES, CREWS, TIMES];
        let slots = ["PART", "PLACE", "SIGN", "CAUSE", "CREW", "TIME"];
        let words = lists.map(|list| pick(rng, list));
        let fill = |form: &str| {
            slots.iter().zip(words).fold(form.to_owned(), |text, (slot, it)| text.replace(slot, it))
        };
        STORY.map(|forms| fill(pick(rng, forms)))
    };
    within(room, std::iter::repeat_with(paragraph).flatten(), |it| tokens::count(it))
}

pub fn paragraphs(sentences: &[String]) -> String {
    sentences.chunks(STORY.len()).map(|it| it.join(" ")).collect::<Vec<_>>().join("\n\n")
}

/// What an agent said, and the tool's output that followed.
pub fn work(rng: &mut Rng, room: usize) -> Vec<[String; 2]> {
    let step = || {
        let (module, noun) = (pick(rng, MODULES), pick(rng, NOUNS));
        let name = format!("{}_{noun}", pick(rng, VERBS));
        let call = format!("{}({noun})", pick(rng, VERBS));
        match rng.u8(..3) {
            0 => [
                format!("I will read {module}.py."),
                format!(
                    "def {name}({noun}):\n    if not {noun}:\n        return []\n    return {call}"
                ),
            ],
            1 => [
                format!("I will look for callers of {name}."),
                format!(
                    "{module}.py: {noun} = {name}(source)\ntest_{module}.py: assert {name}([]) == []"
                ),
            ],
            _ => [
                format!("I will run the tests of {module}."),
                format!(
                    "test_{module}.py::test_{name} PASSED\ntest_{module}.py::test_no_{noun} PASSED"
                ),
            ],
        }
    };
    within(room, std::iter::repeat_with(step), size_of_step)
}

/// With what a chat template adds to two messages.
pub fn size_of_step(step: &[String; 2]) -> usize {
    step.iter().map(|text| tokens::count(text) + 4).sum()
}

fn within<T>(room: usize, items: impl Iterator<Item = T>, size: impl Fn(&T) -> usize) -> Vec<T> {
    let mut used = 0;
    let fits = |item: &T| {
        used += size(item);
        used <= room
    };
    items.take_while(fits).collect()
}
