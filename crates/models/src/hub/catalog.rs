//! The models that Sayso downloads, each pinned to a commit and to its files' hashes. All are Apache-2.0.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Package<'a> {
    pub repo: &'a str,
    pub commit: &'a str,
    pub files: &'a [PinnedFile<'a>],
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PinnedFile<'a> {
    pub name: &'a str,
    pub bytes: u64,
    pub sha256: &'a str,
}

impl<'a> Package<'a> {
    /// The repository's name without its owner.
    pub fn name(&self) -> &'a str {
        self.repo.rsplit('/').next().unwrap_or(self.repo)
    }

    pub fn id(&self) -> String {
        format!("{}-{:.8}", self.name(), self.commit)
    }
}

const fn file(name: &'static str, bytes: u64, sha256: &'static str) -> PinnedFile<'static> {
    PinnedFile { name, bytes, sha256 }
}

pub const LANGUAGE_MODELS: [Package; 3] = [SMOLLM3_3B, SMOLLM2_1_7B, SMOLLM2_135M];

pub const SMOLLM3_3B: Package = Package {
    repo: "HuggingFaceTB/SmolLM3-3B",
    commit: "fcdab600285a1a9288ed2b08a38e2499bb9cca79",
    files: &[
        file("config.json", 1_915, "c72b1031274ff4626e434d0019e88e95a767460135db9ee492eb80652b786af1"),
        file("tokenizer.json", 17_208_819, "7b6a500b662a34eb3f0374db856ba4ad7de4c81040571d78dc0d357238930005"),
        file(
            "model-00001-of-00002.safetensors",
            4_966_315_264,
            "e5eed4113a925264c33e3cdf76cd9f547c06a207ef2270914a7274a2bf685ffd",
        ),
        file(
            "model-00002-of-00002.safetensors",
            1_183_919_744,
            "6c3ad90646457295723e4da5ee8afac47006e20407b122df5174693dd8d68a43",
        ),
    ],
};

const SMOLLM2_TOKENIZER: PinnedFile =
    file("tokenizer.json", 2_104_556, "9ca9acddb6525a194ec8ac7a87f24fbba7232a9a15ffa1af0c1224fcd888e47c");

pub const SMOLLM2_1_7B: Package = Package {
    repo: "HuggingFaceTB/SmolLM2-1.7B-Instruct",
    commit: "31b70e2e869a7173562077fd711b654946d38674",
    files: &[
        file("config.json", 908, "994f50b16abb4ae00880baefe03c10260b5bd608d2bf586f7056ca05a534feea"),
        SMOLLM2_TOKENIZER,
        file("model.safetensors", 3_422_777_952, "f55217be716b6a997b97b9d8d7eb6fad02e00858f5010ec24f64603c3a98a0e8"),
    ],
};

pub const SMOLLM2_135M: Package = Package {
    repo: "HuggingFaceTB/SmolLM2-135M-Instruct",
    commit: "12fd25f77366fa6b3b4b768ec3050bf629380bac",
    files: &[
        file("config.json", 861, "8eb740e8bbe4cff95ea7b4588d17a2432deb16e8075bc5828ff7ba9be94d982a"),
        SMOLLM2_TOKENIZER,
        file("model.safetensors", 269_060_552, "5af571cbf074e6d21a03528d2330792e532ca608f24ac70a143f6b369968ab8c"),
    ],
};

pub const MINILM: Package = Package {
    repo: "sentence-transformers/all-MiniLM-L6-v2",
    commit: "1110a243fdf4706b3f48f1d95db1a4f5529b4d41",
    files: &[
        file("config.json", 612, "953f9c0d463486b10a6871cc2fd59f223b2c70184f49815e7efbcab5d8908b41"),
        file("tokenizer.json", 466_247, "be50c3628f2bf5bb5e3a7f17b1f74611b2561a3a27eeab05e5aa30f411572037"),
        file("model.safetensors", 90_868_376, "53aa51172d142c89d9012cce15ae4d6cc0ca6895895114379cacb4fab128d9db"),
    ],
};

pub const XLM_ROBERTA: Package = Package {
    repo: "FacebookAI/xlm-roberta-base",
    commit: "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    files: &[
        file("config.json", 615, "d66ed8cd4f2a93b358c245e50736fa389ed4f35c0bae7aad0b32abb20c62b579"),
        file("tokenizer.json", 9_096_718, "a898ea75433890f6610f4e470b8ebeb0c21dce5c8dd61f892eb09eb5919d2e2c"),
        file("model.safetensors", 1_115_567_652, "6fd4797bc397c3b8b55d6bb5740366b57e6a3ce91c04c77f22aafc0c128e6feb"),
    ],
};

pub const WHISPER_SMALL: Package = Package {
    repo: "openai/whisper-small",
    commit: "973afd24965f72e36ca33b3055d56a652f456b4d",
    files: &[
        file("config.json", 1_967, "e6a2b489da1b5aed65a8eb8d1e7466fa867ad5643a8bc138ba708bd56b2875c4"),
        file("tokenizer.json", 2_480_466, "27fc476bfe7f17299480be2273fc0608e4d5a99aba2ab5dec5374b4482d1a566"),
        file("model.safetensors", 966_995_080, "1d7734884874f1a1513ed9aa760a4f8e97aaa02fd6d93a3a85d27b2ae9ca596b"),
    ],
};
