//! Splits names into words, and measures how unlike words a string is.

/// A list of lower-case words with spaces between them.
pub struct List {
    words: &'static str,
    /// A Bloom filter, which turns away most other words without reading the list.
    filter: [u64; 16],
}

impl List {
    pub const fn new(words: &'static str) -> Self {
        let (bytes, mut filter, mut hash, mut at) = (words.as_bytes(), [0; 16], 0, 0);
        while at <= bytes.len() {
            if at == bytes.len() || bytes[at] == b' ' {
                filter[hash / 64] |= 1 << (hash % 64);
                hash = 0;
            } else {
                hash = next_hash(hash, bytes[at]);
            }
            at += 1;
        }
        Self { words, filter }
    }

    /// In any letter case.
    pub fn has(&self, word: &str) -> bool {
        let hash = word.bytes().fold(0, next_hash);
        self.filter[hash / 64] >> (hash % 64) & 1 == 1 && is_one_of(word, self.words)
    }
}

const fn next_hash(hash: usize, byte: u8) -> usize {
    (hash * 37 + byte.to_ascii_lowercase() as usize) % 1021
}

/// Whether `word` is in a short space-separated list, in any letter case.
pub fn is_one_of(word: &str, list: &str) -> bool {
    list.as_bytes().split(|b| *b == b' ').any(|listed| listed.eq_ignore_ascii_case(word.as_bytes()))
}

/// The runs of letters or digits in a name, split where its case changes.
pub fn words(name: &str) -> impl Iterator<Item = &str> {
    let mut rest = name;
    std::iter::from_fn(move || {
        rest = rest.trim_start_matches(|c: char| !c.is_ascii_alphanumeric());
        let bytes = rest.as_bytes();
        let run = |from: usize, is: fn(&u8) -> bool| {
            from + bytes[from..].iter().take_while(|b| is(b)).count()
        };
        let end = match run(0, u8::is_ascii_uppercase) {
            0 if bytes.first()?.is_ascii_digit() => run(0, u8::is_ascii_digit),
            capitals @ (0 | 1) => run(capitals, u8::is_ascii_lowercase),
            capitals => {
                capitals - usize::from(bytes.get(capitals).is_some_and(u8::is_ascii_lowercase))
            }
        };
        let word;
        (word, rest) = rest.split_at(end);
        Some(word)
    })
}

/// How many more bits it takes to spell `text` as words than as characters drawn at random. Names
/// and sentences score below zero. A generated string scores about three for each character.
pub fn randomness(text: &str) -> i32 {
    let has = |is: fn(&u8) -> bool| text.as_bytes().iter().any(is);
    let is_hex = !has(|b| !b.is_ascii_hexdigit() && *b != b'-');
    let has_symbols = has(|b| b.is_ascii_punctuation() && !b"_-+/=.".contains(b));
    let alphabet = 26 * u8::from(has(u8::is_ascii_lowercase))
        + 26 * u8::from(has(u8::is_ascii_uppercase))
        + 10 * u8::from(has(u8::is_ascii_digit))
        + if has_symbols { 20 } else { 2 };
    let bits_each = f32::from(if is_hex { 16 } else { alphabet.max(36) }).log2();
    let as_random = text.bytes().filter(u8::is_ascii).count() as f32 * bits_each;
    let between = text.bytes().map(|b| match b {
        b'_' | b'-' | b'.' | b'/' | b' ' => 2,
        b if b.is_ascii_punctuation() => 6,
        _ => 0,
    });
    between.chain(words(text).map(bits_as_word)).sum::<i32>() - as_random as i32
}

fn bits_as_word(word: &str) -> i32 {
    const EDGE: usize = 26;
    if word.starts_with(|c: char| c.is_ascii_digit()) {
        return 5 + word.len() as i32 * 10 / 3;
    }
    // These turn up around secrets far more often than their letters suggest.
    const COMMON: List = List::new(
        "api auth aws byte cfg ctx db ecdsa env github hkdf hmac http id json jwt key mysql oauth passwd \
        password pbkdf pwd sql ssh ssl tls token url your",
    );
    if COMMON.has(word) {
        return 10;
    }
    let letters = word.bytes().map(|b| usize::from(b.to_ascii_lowercase() - b'a'));
    let (mut previous, mut bits) = (EDGE, if word.len() <= 2 { 4 } else { 1 });
    for next in letters.chain([EDGE]) {
        bits += char::from(PAIR_BITS[previous][next]).to_digit(16).unwrap_or(0) as i32;
        previous = next;
    }
    bits
}

/// How surprising each letter is after another, in bits, as one hex digit. A row is the earlier
/// letter and a column the later one, with the end of the word last. The pairs were counted in the
/// words of open-source programs in six languages and their documentation.
const PAIR_BITS: [&[u8; 27]; 27] = [
    b"a544a75b5b7353d5b3425688695", // a
    b"3767388a45a2893895563abb5c4", // b
    b"3a6938b35c448a28a5635abc7d4", // c
    b"4795298a38b69859b65959aa6d1", // d
    b"584366798aa553867334a6758b2", // e
    b"4978347c2c85873ac5754cac6c3", // f
    b"5a9a29654cc6755ae4575bde8a1", // g
    b"39b92eca3ca77838b5746bce7e3", // h
    b"5645555dac8452369543b5e7e66", // i
    b"3e9729ee7e7989368938386e9e4", // j
    b"5777287e3ea69579b7476a598e2", // k
    b"3885279a3c939937e955579e4d3", // l
    b"25882aab3b975743d9585bdb7d3", // m
    b"494446385a778658b933669c7c3", // n
    b"6655866b69644254a3554558995", // o
    b"3a8739865e839a34b3545aab6e4", // p
    b"6ee988e8eee399a8966919799a3", // q
    b"3866276b3c775648e544578c5e3", // r
    b"5b5938954c87885589435a8c7d1", // s
    b"4b6828a43cd78947e4455b8a5b2", // t
    b"5556476d5eb34374d333aadadb6", // u
    b"2b9b1b8c3cba9a5cee899c9eae4", // v
    b"3a983c933c87b44ae458ae59ee2", // w
    b"484737974eb97a72ea8289e66b2", // x
    b"887968785ae66563e745b96b991", // y
    b"39ee1ee94ee88859997e8e9e574", // z
    b"45344465487545548434565989e", // the start
];
