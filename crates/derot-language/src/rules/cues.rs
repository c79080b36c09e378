//! The phrases that speak for or against a standing rule, by kind. They are in lower case, without
//! apostrophes, and separated by `|`.

use super::lexicon::Cues;

macro_rules! cues {
    ($($(#[$doc:meta])* $name:ident = $phrases:literal;)*) => {
        #[expect(non_camel_case_types, clippy::upper_case_acronyms, reason = "numbers the constants")]
        enum Bit { $($name),* }
        $($(#[$doc])* pub const $name: Cues = 1 << Bit::$name as u32;)*
        pub const PHRASES: &[(Cues, &str)] = &[$(($name, $phrases)),*];
    };
}

cues! {
    /// Passed over on the way to a clause's first word.
    OPENER = "ok|okay|also|please|pls|plz|oh|yes|yeah|hey|btw|fyi|actually|again|and|but|so|just|\
        then|now|well|wait|lets|kindly|really|ideally|generally|in general|absolutely|definitely|\
        can you|could you|would you|can we|i want you to|i need you to|id like you to|try to|\
        remember to|make sure to|make sure you|be sure to|from now on|going forward";
    /// Starts a clause without punctuation.
    JOIN = "and|but|so|just|please|pls|also|then|lets";
    BAN = "dont|do not|donot|dnt|dont ever|avoid|refrain from|not to|no more|stay away from|\
        stay out of|hands off|under no circumstances|dont forget|do not forget";
    NEVER = "never|never ever";
    ALWAYS = "always|alway|allways|alwasy|alwyas|only ever";
    STOP = "stop|quit";
    NO = "no|zero|without";
    /// Looks like an order or a habit, and is neither.
    IDIOM = "never mind|dont worry|do not worry|dont know|dont think|dont see|dont you|dont care|\
        dont understand|dont get|dont remember|dont have|dont we|dont they|dont seem|dont work|\
        do not see|do not know|do not have|do not understand|do not work|no problem|no worries|\
        no idea|no luck|no thanks|no way|no i|no it|no its|no that|no thats|no the|no this|no we|\
        no you|no wait|no not|no no|no errors|no error|no difference|no longer|no just|keep on|\
        keep working|keep trying|keep getting|keep seeing|not sure|not working|not really|follow up|\
        so we dont|so we do not|so i dont|so you dont|if we use|if we dont|if we do not|only if|\
        if you have|if you want|if you can|if youre sure|dont want that|i dont want that|only really";
    STANDING = "from now on|from here on|going forward|moving forward|in future|in the future|\
        for future|for the future|next time|as a rule|at all times|by default|in general|\
        as always|henceforth|for the rest of|this session|ever again|no matter what|\
        under no circumstances|under any circumstances|no exceptions|throughout";
    /// How often a step of the work recurs.
    CADENCE = "as you go|as we go|on the go|as you work|along the way|in the meantime|in between|\
        regularly|frequently|often|periodically|incrementally|one at a time|step by step|\
        per step|per task|per phase|per commit|per change|between phases|between steps";
    /// Asking for commits, and not for a commit, sets a habit.
    HABIT = "commits|prs";
    /// How far to go without the user.
    AUTONOMY = "keep going until|keep going till|continue until|without stopping|without pausing|\
        only stop|stop only|on your own|autonomously|yourself";
    /// The user calls it a rule, or wants it kept with the rules.
    NAMED = "directive|principle|rule of thumb|golden rule|the rule is|our rule|general rule|\
        hard rule|hard requirement|non-negotiable|memorize|memorise|remember this|remember that";
    RULES_FILE = "claude.md|agents.md|gemini.md|your memory";
    PROJECT = "in this repo|in this project|in this codebase|for this project|anymore";
    REMIND = "remember|keep in mind|bear in mind|reminder|important|critical|rule|new rule|\
        for the record|note|nb|heads up";
    /// The user has had to say it before.
    REPEATED = "i told you|ive told you|i said|i already said|i asked you|how many times|you keep|\
        why do you keep|you always|we agreed|as i mentioned|you forgot|supposed to";
    MUST = "must|shall|has to|have to|is required|are required|mandatory|required to";
    SHOULD = "should|need to|needs to|ought to|supposed to|should be";
    MUST_NOT = "must not|mustnt|should not|shouldnt|shall not|may not|not allowed|not permitted|\
        forbidden|prohibited|banned|off limits|off-limits|not acceptable|unacceptable|better not|\
        not supposed to|we cant|we cannot|you cannot|out of scope|is read-only|are read-only";
    /// Puts an obligation on the agent or the team, not on the program.
    BOUND = "you must|you should|you shouldnt|you need to|you have to|you may only|you can only|\
        claude should|codex should|agents should|\
        you are not|youre not|we must|we should|we shouldnt|we need to|we have to|we cant|we cannot";
    INVARIANT = "must always|must never|should always|should never|must only|should only|\
        must stay|must remain|must keep|should stay|should remain|has to stay|needs to stay|\
        to always|to never|can never|we always|we never|we only use|we only support";
    PREFERENCE = "i prefer|id prefer|i would prefer|we prefer|id rather|i would rather|i hate|\
        i dislike|i dont like|i do not like|we dont like|not a fan|i dont want|i do not want|\
        we dont want|we do not want|i never want|i always want|i only want|i like to|i expect|\
        my preference|i want you to|prefer|favor|favour";
    CUSTOM = "we use|we dont use|we do not use|were using|we are using|we dont do|\
        we dont support|we follow|we keep|we write|we name|we dont care|i use|convention|\
        conventions|our policy|our style|house style|project uses|repo uses|source of truth|\
        belong in|belongs in|go in|goes in|live in";
    WAIVED = "we dont need|we do not need|no need for|no need to|dont need to|dont care about";
    /// The user keeps a job for themselves.
    RESERVED = "ill do|i will do|myself|leave that to me|let me handle|ill handle|i will handle|\
        ill commit|ill push|ill run|i will run|i will commit|ill test|im taking over|\
        ill take care|im working on|someone else is";
    EVERY = "all|every|any|each|everything|anything|everywhere|anywhere|ever|new|whatever|nothing";
    WHENEVER = "whenever|every time|everytime|each time|any time|anytime|after each|after every|\
        before each|before every|before any|after any|for every|on every|when in doubt|if in doubt|\
        if unsure|when unsure|where possible|when possible|if possible|wherever|as needed";
    WHEN = "when you|if you|when youre|if youre|once you|before you|after you|when we|before we|\
        when writing|when adding|when making|when creating|when editing|when changing|when running|\
        when committing|when working|when using|when done|when finished|before committing|\
        before pushing|before making|before changing|before merging|before editing|before running|\
        before adding|before finishing|before commit|after making|after changing|after editing|\
        after changes|unless|until i";
    CONSENT = "ask me|ask first|ask before|check with me|confirm with me|without asking|\
        my approval|my permission|my confirmation|my ok|without my|unless i|until i|\
        wait for me|wait for my|tell me before|without permission|without approval|unless asked|\
        unless told|explicitly";
    INSTEAD = "instead of|rather than|instead";
    NOT = "not";
    ONLY = "only|exclusively|strictly|nothing else|nothing but|at most|no more than";
    /// Verbs of manner: they say how to work, not what to make.
    MANNER = "use|follow|stick to|stick with|keep|leave|preserve|maintain|stay|be|treat|assume|\
        respect|match|reuse|prioritize|prioritise|limit|minimize|minimise|respond|reply in|\
        answer in|speak|talk|work in|work on|ignore|skip|default to|focus on|adhere to";
    VERB = "run|write|add|put|make|commit|push|ask|check|test|update|create|name|call|tell|read|\
        edit|change|touch|modify|do|give|show|include|document|verify|format|explain|let me know|\
        stop|log|return|install|build|open|wait|prefix|place|bump|import|fix|save|store|report";
    ENSURE = "make sure|ensure|be sure|be careful|take care|remember to";
    QUALITY = "simple|minimal|short|small|brief|concise|terse|clean|consistent|readable|dry|\
        idiomatic|alone|untouched|unchanged|intact|as is|as it is|as they are|compatible|\
        compatibility|in sync|up to date|existing|same style|green|honest|atomic|focused|separate";
    /// What working rules are usually about.
    PRACTICE = "commit|commits|committing|push|pushing|branch|branches|main|master|rebase|amend|\
        git|pr|prs|tests|tdd|lint|linter|typecheck|comments|docstrings|dependencies|dependency|\
        deps|libraries|crates|packages|emoji|emojis|dashes|style|naming|types|mocks|mock|mocking|\
        fallback|fallbacks|hardcode|hardcoded|hard-code|secrets|production|prod|migrations|\
        changelog|docs|documentation|english|tabs|spaces|imports|public api|backward|backwards|\
        patterns|pattern|hacks|workarounds|npm|pnpm|yarn|bun|uv|pip|sudo|subagents|co-author|\
        co-authored-by|attribution|responses|answers|replies|guess|summaries";
    /// Heads a list of rules.
    HEADING = "rules|rule|constraints|guidelines|conventions|principles|restrictions|guardrails|\
        standards|preferences|invariants|policy|style|important|remember|keep in mind|non-goals";
    ONCE = "for now|this time|right now|yet|just this|this once|for the moment|today|this one|\
        at the moment|temporarily";
    /// With a ban: "don't fix it, just look".
    LOOK_ONLY = "just let me know|just tell me|just explain|just answer|just look|just check|\
        just validate|just review|just show|just investigate|just plan|just list|just report";
    /// Points at the matter in hand.
    POINTER = "this|that|it|these|those|here|there|them|above";
    FAULT = "error|fails|failed|failing|broken|bug|crash|crashes|still|seems|seem|getting|doesnt|\
        does not|isnt|didnt|did not|wasnt|was|were|happens|happened|currently|i see|i noticed|\
        i got|i get|i tried|looks like";
    HEDGE = "maybe|perhaps|might|i wonder|not sure|i guess|probably|whether|what if";
    /// Describes the program's behaviour, which makes a task and not a rule.
    PRODUCT = "button|page|screen|modal|dialog|click|clicks|clicking|the user|a user|users|\
        display|displayed|shown|visible|icon|menu|tab|sidebar|color|dropdown|popup|scroll|\
        render|avatar|title|label|view|panel|ui|font|header|clicked|hidden|layout|\
        it should|this should|that should|there should";
    REQUEST = "can we|can you|could we|could you|would you";
    QUESTION = "what|why|how|where|which|who|is|are|does|did|should we|should i|do we|do you|\
        do i|can i|shall we|would it|isnt|shouldnt we|shouldnt it";
}
