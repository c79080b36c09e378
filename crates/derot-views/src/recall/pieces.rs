//! Cuts a message into the pieces that each get a vector. One vector for a long message would blur
//! its subjects.

use derot_text::text;

/// About a paragraph, in bytes.
const PIECE: usize = 500;
/// The rest of a longer message is mostly pasted text, and is found by its words.
const MOST_PIECES: usize = 8;
/// A message such as "yes, go on" means nothing by itself.
const SHORTEST: usize = 16;

/// A message with its title, which is a note's heading or the question that a prompt answers.
pub fn whole(title: &str, text: &str) -> String {
    format!("{title}\n{text}")
}

/// Pieces end with a line or a sentence where they can.
pub fn of(message: &str) -> Vec<&str> {
    let (mut pieces, mut rest) = (Vec::new(), message.trim());
    while rest.len() >= SHORTEST && pieces.len() < MOST_PIECES {
        let most = text::head(rest, PIECE);
        let late = |at: &usize| *at > PIECE / 4;
        let end = most.rfind('\n').max(most.rfind(". ")).filter(late).or(most.rfind(' '));
        let end = end.filter(|at| late(at) && most.len() < rest.len());
        let (piece, after) = rest.split_at(end.map_or(most.len(), |at| at + 1));
        pieces.push(piece.trim_end());
        rest = after.trim_start();
    }
    pieces
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_message_is_cut_between_sentences() {
        let sentence = "The cart rounds each line before it adds the tax.";
        let message = format!("{sentence} ").repeat(25);
        let pieces = super::of(&message);
        assert_eq!(pieces.join(" "), message.trim());
        assert!(pieces.len() == 3 && pieces.iter().all(|it| it.ends_with("tax.")), "{pieces:?}");
        assert_eq!(super::of(&"語".repeat(9_000)).len(), super::MOST_PIECES);
        assert!(super::of(" yes, go on ").is_empty());
    }
}
