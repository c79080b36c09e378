//! Turns a text into a vector, so that texts of like meaning can be found. The caller says where the
//! model's files are, and nothing else is read.
//!
//! The model is all-MiniLM-L6-v2 with 8-bit weights. It knows English, and reads a paragraph at a time.
//! Loading it takes tens of milliseconds, so it must never run in a hook.
//!
//! Internal to derot: nothing here is a stable API.
#![doc(hidden)]

mod vector;

use std::path::Path;
use std::sync::{Arc, OnceLock};
use std::thread;

use rten::{ModelOptions, RunOptions, ThreadPool, Value, op_registry};
use rten_text::models::{Model as _, WordPiece};
use rten_text::normalizers::{self, BertOptions, Normalizer};
use rten_text::pre_tokenizers::{self, PreTokenizer};

pub use vector::{DIMENSIONS, Vector};

pub const NAME: &str = "all-MiniLM-L6-v2";
/// On Hugging Face.
pub const REPOSITORY: &str = "Xenova/all-MiniLM-L6-v2";
pub const REVISION: &str = "751bff37182d3f1213fa05d7196b954e230abad9";
pub const WEIGHTS: File = File {
    path: "onnx/model_quantized.onnx",
    bytes: 22_972_370,
    sha256: "afdb6f1a0e45b715d0bb9b11772f032c399babd23bfc31fed1c170afc848bdb1",
};
pub const VOCABULARY: File = File {
    path: "vocab.txt",
    bytes: 231_508,
    sha256: "07eced375cec144d27c900241f3e339478dec958f92fddbc551f295c992038a3",
};

/// The model was trained on no longer texts. The rest of one is left out.
const MOST_TOKENS: usize = 256;

/// A file of the repository.
#[derive(Debug, Clone, Copy)]
pub struct File {
    pub path: &'static str,
    pub bytes: u64,
    pub sha256: &'static str,
}

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct Error(String);

pub struct Model {
    graph: rten::Model,
    vocabulary: String,
    all_pieces: OnceLock<WordPiece>,
}

impl Model {
    /// Takes the path of `WEIGHTS`, since rten loads a file in half the time of a buffer, and the
    /// content of `VOCABULARY`.
    pub fn load(weights: &Path, vocabulary: String) -> Result<Self, Error> {
        // Only this model's operators are linked, since the size of the binary slows every hook.
        let operators = op_registry!(
            Add,
            Cast,
            Concat,
            DequantizeLinear,
            Div,
            DynamicQuantizeLinear,
            Erf,
            Gather,
            MatMul,
            MatMulInteger,
            Mul,
            Pow,
            ReduceMean,
            Reshape,
            Shape,
            Slice,
            Softmax,
            Sqrt,
            Sub,
            Transpose,
            Unsqueeze
        );
        let graph = ModelOptions::with_ops(operators).load_file(weights).map_err(error)?;
        Ok(Self { graph, vocabulary, all_pieces: OnceLock::new() })
    }

    /// For one short text, such as a query.
    pub fn embed(&self, text: &str) -> Result<Vector, Error> {
        // A table of the whole vocabulary takes longer to build than the model takes to run.
        let text = normalize(text)?;
        let pieces = self.pieces(|piece| {
            text.contains(piece.strip_prefix("##").unwrap_or(piece)) || piece.starts_with('[')
        });
        self.run(&one_thread(), tokens(&pieces, &text)?)
    }

    /// Uses every core. Texts are not batched: the model scales its numbers by the batch, so a
    /// vector would depend on its neighbours.
    pub fn embed_all(&self, texts: &[&str]) -> Result<Vec<Vector>, Error> {
        let cores = thread::available_parallelism().map_or(1, usize::from);
        let pieces = self.all_pieces.get_or_init(|| self.pieces(|_| true));
        let embed = |share: &[&str]| {
            let thread = one_thread();
            let embed = |text: &&str| self.run(&thread, tokens(pieces, &normalize(text)?)?);
            share.iter().map(embed).collect::<Result<Vec<_>, Error>>()
        };
        thread::scope(|scope| {
            let shares = texts.chunks(texts.len().div_ceil(cores).max(1));
            let running: Vec<_> = shares.map(|share| scope.spawn(move || embed(share))).collect();
            let ended = running.into_iter().map(|it| it.join().map_err(|_| error("it crashed"))?);
            Ok(ended.collect::<Result<Vec<_>, _>>()?.concat())
        })
    }

    fn pieces(&self, is_wanted: impl Fn(&str) -> bool) -> WordPiece {
        let wanted = self.vocabulary.lines().zip(0..).filter(|(piece, _)| is_wanted(piece));
        let ids = wanted.map(|(piece, id)| (piece.to_owned(), id)).collect();
        WordPiece::from_vocab(ids, Default::default())
    }

    fn run(&self, thread: &Arc<ThreadPool>, ids: Vec<i32>) -> Result<Vector, Error> {
        let length = ids.len();
        let input = |name, values: Vec<i32>| {
            let value = Value::from_shape([1, length], values).map_err(error)?;
            Ok((self.graph.node_id(name).map_err(error)?, value.into()))
        };
        let inputs = vec![
            input("input_ids", ids)?,
            input("attention_mask", vec![1; length])?,
            input("token_type_ids", vec![0; length])?,
        ];
        let output = self.graph.node_id("last_hidden_state").map_err(error)?;
        let options = RunOptions::default().with_thread_pool(Some(Arc::clone(thread)));
        let [states] = self.graph.run_n(inputs, [output], Some(options)).map_err(error)?;
        let (_, states) = states.into_shape_vec::<f32, 3>().map_err(error)?;
        Ok(Vector::mean_of(&states))
    }
}

fn normalize(text: &str) -> Result<String, Error> {
    let plain = normalizers::Bert::new(BertOptions { lowercase: true, strip_accents: true });
    Ok(plain.normalize(text).map_err(error)?.0)
}

fn tokens(pieces: &WordPiece, normalized: &str) -> Result<Vec<i32>, Error> {
    let mut ids = Vec::new();
    for word in pre_tokenizers::Bert::new().pre_tokenize(normalized).map_err(error)? {
        pieces.encode_with_offsets(word, &mut |_, id| ids.push(id)).map_err(error)?;
    }
    ids.truncate(MOST_TOKENS - 2);
    let mark = |name: &str| {
        pieces.get_token_id(name).ok_or_else(|| error(format!("no {name} in vocab.txt")))
    };
    let all = [mark("[CLS]")?].into_iter().chain(ids).chain([mark("[SEP]")?]);
    Ok(all.map(u32::cast_signed).collect())
}

/// A short text is too little work to share between cores.
fn one_thread() -> Arc<ThreadPool> {
    Arc::new(ThreadPool::with_num_threads(1))
}

fn error(cause: impl ToString) -> Error {
    Error(cause.to_string())
}
