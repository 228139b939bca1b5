//! The kernels against their plain versions, and the forward pass against the textbook's.

use std::collections::HashMap;
use std::io::ErrorKind;

use half::f16;
use tempfile::NamedTempFile;

use crate::kernels::Kernels;
use crate::matrix::{Group, Lanes, PATCH_BYTES, Patch, UNITS};
use crate::weights::Weights;
use crate::{Dimensions, Llama, Memory, Number, PAGE, Tensor, write_tensor};

const WIDTH: usize = 280;
const INNER: usize = 300;
const TOKENS: usize = 50;
const HEAD: usize = 32;

/// Nearly normal, with a deviation of one.
fn noise(seed: u32) -> impl Iterator<Item = f32> {
    let mut state = u64::from(seed);
    let mut uniform = move || {
        state = state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (state >> 40) as f32 / 2f32.powi(24) - 0.5
    };
    std::iter::repeat_with(move || (0..12).map(|_| uniform()).sum())
}

fn converted<'a>(tensors: impl IntoIterator<Item = (&'a str, Vec<usize>, &'a [f32])>, precise: bool) -> NamedTempFile {
    let mut file = NamedTempFile::new().unwrap();
    for (name, shape, numbers) in tensors {
        let data = numbers.iter().flat_map(|it| it.to_le_bytes()).collect();
        write_tensor(&mut file, &Tensor { name: name.into(), shape, number: Number::F32, data }, precise).unwrap();
    }
    file
}

fn relative_error(got: &[f32], wanted: &[f32]) -> f32 {
    let errors: Vec<_> = got.iter().zip(wanted).map(|(got, wanted)| got - wanted).collect();
    (dot(&errors, &errors) / dot(wanted, wanted)).sqrt()
}

fn dot(a: &[f32], b: &[f32]) -> f32 {
    a.iter().zip(b).map(|(a, b)| a * b).sum()
}

#[test]
fn each_multiplication_equals_the_plain_one_even_at_the_extremes() {
    for (count, extreme) in (1..=13).flat_map(|count| [(count, None), (count, Some(1.0)), (count, Some(-1.0))]) {
        let mut numbers = noise(count as u32);
        let mut bytes: [u8; PATCH_BYTES] =
            std::array::from_fn(|_| if extreme.is_some() { 255 } else { (numbers.next().unwrap() * 1e5) as i32 as u8 });
        bytes[UNITS..].as_chunks_mut().0.fill_with(|| numbers.next().unwrap().to_le_bytes());
        let mut lanes = || -> Lanes { std::array::from_fn(|_| extreme.or(numbers.next()).unwrap()) };
        let tokens: Vec<_> = (0..count).map(|_| Group::new(&std::array::from_fn(|_| lanes()))).collect();
        let product = |kernels: Kernels| {
            let mut sums = vec![[1.0; _]; count];
            kernels.multiply(Patch(&bytes), &tokens, &mut sums);
            sums
        };
        for kernels in Kernels::all() {
            assert_eq!(product(kernels), product(Kernels::PLAIN), "{count} tokens of {extreme:?}");
        }
    }
}

#[test]
fn the_best_mixing_matches_the_plain_one() {
    let factors: Vec<_> = noise(1).take(4 * 32).collect();
    let halves: Vec<_> = noise(2).take(16 * 32).map(|it| f16::from_f32(it).to_bits()).collect();
    let [best, plain] = [Kernels::best(), Kernels::PLAIN].map(|kernels| {
        let mut sums = [[1.0; _]; 4];
        kernels.mix(factors.as_chunks().0, halves.as_chunks().0, &mut sums);
        sums
    });
    assert!(relative_error(best.as_flattened(), plain.as_flattened()) < 1e-6);
}

#[test]
fn quantising_loses_little_at_any_magnitude() {
    for (precise, most, magnitude) in [(false, 0.072, 0.02), (false, 0.072, 1e-6), (true, 0.005, 300.0)] {
        let weights: Vec<_> = noise(3).take(20 * 512).map(|it| it * magnitude).collect();
        let file = converted([("w", vec![20, 512], &weights[..])], precise);
        let file = Weights::open(file.path()).unwrap();
        let matrix = file.matrix("w", 20, 512).unwrap();
        let error = relative_error(&(0..20).flat_map(|row| matrix.row(row)).collect::<Vec<_>>(), &weights);
        assert!(error < most, "{error}");
    }
}

/// Two layers, of which the second has no rotary positions, with sizes that fill no tile or group.
struct Model {
    tensors: HashMap<String, (Vec<usize>, Vec<f32>)>,
    size: Dimensions,
}

impl Model {
    fn new() -> Self {
        let layer = [
            ("input_layernorm", vec![WIDTH]),
            ("post_attention_layernorm", vec![WIDTH]),
            ("self_attn.q_proj", vec![6 * HEAD, WIDTH]),
            ("self_attn.k_proj", vec![2 * HEAD, WIDTH]),
            ("self_attn.v_proj", vec![2 * HEAD, WIDTH]),
            ("self_attn.o_proj", vec![WIDTH, 6 * HEAD]),
            ("mlp.gate_proj", vec![INNER, WIDTH]),
            ("mlp.up_proj", vec![INNER, WIDTH]),
            ("mlp.down_proj", vec![WIDTH, INNER]),
        ];
        let layers =
            (0..2).flat_map(|index| layer.clone().map(|(part, shape)| (format!("layers.{index}.{part}"), shape)));
        let shapes = layers.chain([("embed_tokens".into(), vec![TOKENS, WIDTH]), ("norm".into(), vec![WIDTH])]);
        let tensors = shapes.zip(1..).map(|((name, shape), seed)| {
            let scale = shape.get(1).map_or(1.0, |columns| (*columns as f32).sqrt());
            let numbers = noise(seed).take(shape.iter().product()).map(|it| it / scale).collect();
            (format!("model.{name}.weight"), (shape, numbers))
        });
        let frequencies = (0..HEAD / 2).map(|pair| 0.7f32.powi(pair as i32)).collect();
        let (width, head_size, unturned) = (WIDTH, HEAD, vec![1]);
        let size = Dimensions {
            width,
            layers: 2,
            heads: 6,
            key_heads: 2,
            head_size,
            norm_epsilon: 1e-6,
            frequencies,
            unturned,
        };
        Self { tensors: tensors.collect(), size }
    }

    fn file(&self) -> NamedTempFile {
        converted(self.tensors.iter().map(|(name, (shape, numbers))| (&**name, shape.clone(), &numbers[..])), true)
    }

    fn llama(&self) -> Llama {
        Llama::open(self.file().path(), self.size.clone()).unwrap()
    }

    /// The scores after the last token.
    fn textbook(&self, tokens: &[u32]) -> Vec<f32> {
        let tensor = |name: &str| &self.tensors[&format!("model.{name}.weight")].1;
        let times = |name: &str, x: &[f32]| -> Vec<_> { tensor(name).chunks(x.len()).map(|row| dot(row, x)).collect() };
        let add = |x: &mut [f32], y: &[f32], share: f32| x.iter_mut().zip(y).for_each(|(x, y)| *x += share * y);
        let norm = |name: &str, x: &[f32]| -> Vec<_> {
            x.iter().zip(tensor(name)).map(|(it, gain)| it * gain / (dot(x, x) / WIDTH as f32 + 1e-6).sqrt()).collect()
        };
        let (mut seen, mut state) = ([Vec::new(), Vec::new()], Vec::new());
        for (place, token) in tokens.iter().enumerate() {
            state = tensor("embed_tokens")[*token as usize * WIDTH..][..WIDTH].to_vec();
            for (layer, seen) in seen.iter_mut().enumerate() {
                let name = |part: &str| format!("layers.{layer}.{part}");
                let x = norm(&name("input_layernorm"), &state);
                let [mut q, mut k, v] = ["q", "k", "v"].map(|it| times(&name(&format!("self_attn.{it}_proj")), &x));
                for head in q.chunks_mut(HEAD).chain(k.chunks_mut(HEAD)).filter(|_| layer == 0) {
                    for (pair, frequency) in self.size.frequencies.iter().enumerate() {
                        let ((sin, cos), x, y) =
                            ((place as f32 * frequency).sin_cos(), head[pair], head[pair + HEAD / 2]);
                        (head[pair], head[pair + HEAD / 2]) = (x * cos - y * sin, y * cos + x * sin);
                    }
                }
                seen.push((k, v));
                let mut mixed = vec![0.0; q.len()];
                for (head, (q, mixed)) in q.chunks(HEAD).zip(mixed.chunks_mut(HEAD)).enumerate() {
                    let share = |k: &[f32]| (dot(q, &k[head / 3 * HEAD..]) / (HEAD as f32).sqrt()).exp();
                    let total: f32 = seen.iter().map(|(k, _)| share(k)).sum();
                    seen.iter().for_each(|(k, v)| add(mixed, &v[head / 3 * HEAD..], share(k) / total));
                }
                add(&mut state, &times(&name("self_attn.o_proj"), &mixed), 1.0);
                let x = norm(&name("post_attention_layernorm"), &state);
                let gated = times(&name("mlp.gate_proj"), &x).into_iter().zip(times(&name("mlp.up_proj"), &x));
                let gated: Vec<_> = gated.map(|(gate, up)| gate / (1.0 + (-gate).exp()) * up).collect();
                add(&mut state, &times(&name("mlp.down_proj"), &gated), 1.0);
            }
        }
        times("embed_tokens", &norm("norm", &state))
    }
}

fn text() -> Vec<u32> {
    (0..75).map(|place| place * place % TOKENS as u32).collect()
}

#[test]
fn the_forward_pass_matches_the_textbook() {
    let model = Model::new();
    let llama = model.llama();
    for length in [1, PAGE, text().len()] {
        let scores = llama.read(&text()[..length], 1, &mut llama.blank_memory(), &|| false).unwrap();
        let error = relative_error(&scores[0].0, &model.textbook(&text()[..length]));
        assert!(error < 0.05, "{error} after {length} tokens");
    }
}

#[test]
fn scores_are_the_same_however_the_tokens_were_read() {
    let (llama, text) = (Model::new().llama(), text());
    let read = |tokens: &[u32], memory: &mut Memory| llama.read(tokens, tokens.len(), memory, &|| false).unwrap();
    let mut whole = llama.blank_memory();
    let wanted = read(&text, &mut whole);
    for size in [1, 3, 9] {
        let mut memory = llama.blank_memory();
        assert_eq!(text.chunks(size).flat_map(|chunk| read(chunk, &mut memory)).collect::<Vec<_>>(), wanted);
    }

    let mut branch = whole.clone();
    branch.truncate(40);
    read(&[7; 30], &mut branch);
    branch.truncate(40);
    assert_eq!(llama.read(&[8; 30], 1, &mut branch, &|| true).unwrap_err().kind(), ErrorKind::Interrupted);
    assert_eq!(read(&text[40..], &mut branch), wanted[40..]);
    assert_eq!(Memory::bytes([&whole, &branch].into_iter()), 5 * whole.page(0).unwrap().len());

    let mut loaded = llama.blank_memory();
    for (index, tokens) in text.as_chunks().0.iter().enumerate() {
        loaded.load_page(tokens, &mut whole.page(index).unwrap()).unwrap();
    }
    assert_eq!(read(&text[2 * PAGE..], &mut loaded), wanted[2 * PAGE..]);
}

#[test]
fn weights_that_do_not_fit_are_refused() {
    let model = Model::new();
    let (file, size) = (model.file(), &model.size);
    let refusal = |size: Dimensions| Llama::open(file.path(), size).err().unwrap().to_string();
    assert!(refusal(Dimensions { layers: 3, ..size.clone() }).contains("lacks `model.layers.2."));
    assert!(refusal(Dimensions { heads: 4, ..size.clone() }).contains("where [128, 280] is needed"));
    assert!(refusal(Dimensions { head_size: 24, ..size.clone() }).contains("multiple of 16"));
    file.as_file().set_len(file.as_file().metadata().unwrap().len() - 1).unwrap();
    assert!(refusal(size.clone()).contains("cut short"));
    let llama = model.llama();
    assert!(llama.read(&[TOKENS as u32], 1, &mut llama.blank_memory(), &|| false).is_err());
}
