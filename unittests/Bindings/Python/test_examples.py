"""The examples of docs/examples/models, on seeded weights."""

import fcntl
import importlib
import json
import math
import os
import re
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import latten as lt
import numpy as np
import pytest
from recorded import assert_close, sample, sample_weight

EXAMPLES = Path(__file__).parents[3] / "docs" / "examples" / "models"
TOLERANCE = 1e-4


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return importlib.import_module


def find_program(name):
    if "LATTEN_EXAMPLES_DIR" not in os.environ:
        pytest.skip("LATTEN_EXAMPLES_DIR does not name the built examples")
    return Path(os.environ["LATTEN_EXAMPLES_DIR"]) / name


def run(*command, status=0):
    done = subprocess.run(
        list(map(str, command)), capture_output=True, text=True, check=False
    )
    assert done.returncode == status, done.stderr
    return done


def publish(folder, config, shapes):
    """Writes what the hub would have for a model."""
    (folder / "config.json").write_text(json.dumps(config))
    state = {}
    for name, shape in shapes.items():
        values = sample_weight(name, shape)
        state[name] = lt.asarray(values, dtype=lt.float32 if values.ndim else None)
    lt.save(folder / "model.safetensors", state, {"format": "pt"})
    return folder


def shapes_of(model):
    return {name: x.shape for name, x in model.state_dict().items()}


def add_tokenizer(folder):
    """The word "w7" is token 7."""
    tokenizers = pytest.importorskip("tokenizers")
    words = tokenizers.models.WordLevel({f"w{n}": n for n in range(50)}, "w0")
    tokenizer = tokenizers.Tokenizer(words)
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer.save(str(folder / "tokenizer.json"))


@pytest.fixture
def gpt2(tmp_path):
    config = {
        "model_type": "gpt2",
        "activation_function": "gelu_new",
        "layer_norm_epsilon": 1e-5,
        "vocab_size": 50,
        "n_positions": 600,
        "n_embd": 24,
        "n_layer": 2,
        "n_head": 3,
    }
    weights = {"wte": (50, 24), "wpe": (600, 24), "ln_f": (24,)}
    for layer in "h.0.", "h.1.":
        weights |= {
            layer + "ln_1": (24,),
            layer + "attn.c_attn": (24, 72),
            layer + "attn.c_proj": (24, 24),
            layer + "ln_2": (24,),
            layer + "mlp.c_fc": (24, 96),
            layer + "mlp.c_proj": (96, 24),
        }
    shapes = {f"{name}.weight": shape for name, shape in weights.items()}
    shapes |= {f"{name}.bias": shape[-1:] for name, shape in list(weights.items())[2:]}
    return publish(tmp_path, config, shapes)


def test_gpt2_matches_transformers(gpt2, pytorch):
    # The text grows into a second page of the cache.
    prompt = [n * n % 47 for n in range(60)]

    def generate(torch):
        from transformers import GPT2LMHeadModel

        model, tokens = GPT2LMHeadModel.from_pretrained(gpt2), list(prompt)
        for _ in range(100):
            logits = model(torch.tensor([tokens])).logits[0, len(prompt) - 1 :]
            tokens.append(int(logits[-1].argmax()))
        return torch.tensor(tokens[len(prompt) :]), logits[::9]

    path = gpt2 / "logits.npy"
    output = run(find_program("gpt2"), "-n100", "-l", path, gpt2, *prompt).stdout
    tokens = [int(token) for token in output.split()]
    assert_close([tokens, np.load(path)[::9]], pytorch(generate), TOLERANCE)


@pytest.mark.parametrize("prompt", [1, 3, 127, 200])
def test_gpt2_compiles_nothing_as_the_text_grows(gpt2, prompt):
    # The last page is the whole cache.
    command = find_program("gpt2"), f"-vn{600 - prompt}", gpt2, *[1] * prompt
    counts = [int(count) for count in run(*command).stderr.split()]
    assert counts[1] == counts[-1] > 0


def test_gpt2_in_bfloat16_only_rounds_its_weights(gpt2):
    program, path = find_program("gpt2"), gpt2 / "logits.npy"
    run(program, "-bn3", "-l", path, gpt2, 1, 2, 3)
    logits = np.load(path)
    # These also have the prefix that `save_pretrained` gives.
    state = {
        f"transformer.{name}": lt.astype(x, lt.bfloat16)
        for name, x in lt.load(gpt2).items()
    }
    lt.save(gpt2 / "model.safetensors", state)
    run(program, "-n3", "-l", path, gpt2, 1, 2, 3)
    np.testing.assert_allclose(logits, np.load(path), 0, 1e-5)


def test_gpt2_names_what_is_wrong(gpt2):
    program = find_program("gpt2")
    assert "index 50 is out of range" in run(program, gpt2, 50, status=1).stderr
    assert "at most 600" in run(program, "-n601", gpt2, 1, status=1).stderr
    state = lt.load(gpt2)
    lt.save(gpt2 / "model.safetensors", state | {"h.1.ln_2.bias": lt.ones(3)})
    assert "'h.1.ln_2.bias' has the shape [3]" in run(program, gpt2, 1, status=1).stderr
    del state["wpe.weight"]
    lt.save(gpt2 / "model.safetensors", state)
    assert "missing 'wpe.weight'" in run(program, gpt2, 1, status=1).stderr


def test_gpt2_text(gpt2):
    add_tokenizer(gpt2)
    program = find_program("gpt2")
    tokens = ["4", "9", *run(program, "-n3", gpt2, 4, 9).stdout.split()]
    script = sys.executable, "-B", EXAMPLES / "gpt2_text.py"
    text = run(*script, "w4 w9", "--model", gpt2, "--program", program, "-n", 3).stdout
    assert text.split() == [f"w{token}" for token in tokens]


@pytest.fixture
def bert(tmp_path, example):
    config = {
        "model_type": "bert",
        "hidden_act": "gelu",
        "layer_norm_eps": 1e-12,
        "vocab_size": 50,
        "type_vocab_size": 2,
        "max_position_embeddings": 40,
        "hidden_size": 24,
        "intermediate_size": 40,
        "num_attention_heads": 3,
        "num_hidden_layers": 2,
    }
    return publish(
        tmp_path, config, shapes_of(example("sentence_embeddings").Encoder(config))
    )


def test_sentence_embeddings_match_transformers(bert, example, pytorch):
    batches = [[5, 1, 3], [17], [9, 40], [2, 2, 21, 8]]
    batches = [
        [[n * length % 49 + 1 for n in range(length)] for length in b] for b in batches
    ]

    def embed_singly(torch):
        from transformers import BertModel

        model = BertModel.from_pretrained(bert)
        means = [
            model(torch.tensor([row]))[0].mean(1) for rows in batches for row in rows
        ]
        return [torch.nn.functional.normalize(torch.cat(means))]

    script = example("sentence_embeddings")
    encoder = script.load(bert)
    vectors = [np.asarray(encoder(*script.pad(rows))) for rows in batches]
    assert_close([np.concatenate(vectors)], pytorch(embed_singly), TOLERANCE)


def test_sentence_embeddings_script(bert):
    add_tokenizer(bert)
    script = sys.executable, "-B", EXAMPLES / "sentence_embeddings.py"
    output = run(*script, "--model", bert, "w1 w2", "w3", "w1  w2").stdout
    same, other, again = output.split()[:3]
    assert same == again == "1.00" != other


@pytest.fixture
def resnet(tmp_path, example):
    images = {
        "input_size": [3, 64, 64],
        "crop_pct": 0.9,
        "interpolation": "bicubic",
        "mean": [0.5, 0.4, 0.3],
        "std": [0.2, 0.3, 0.4],
    }
    config = {"num_classes": 10, "pretrained_cfg": images}
    return publish(tmp_path, config, shapes_of(example("resnet18").ResNet18(10)))


def test_resnet_matches_timm(resnet, example, pytorch):
    images = sample("images", 2, 3, 64, 64).astype(np.float32)

    def classify(torch):
        import timm

        path = resnet / "model.safetensors"
        model = timm.create_model("resnet18", num_classes=10, checkpoint_path=path)
        return [model.eval()(torch.asarray(images))]

    with lt.no_grad():
        logits = example("resnet18").load(resnet)(lt.asarray(images))
    assert_close([logits], pytorch(classify), TOLERANCE)


def test_resnet_script(resnet, example):
    pytest.importorskip("PIL.Image").new("L", (90, 130), 255).save(resnet / "white.png")
    white = (1 - lt.asarray([0.5, 0.4, 0.3])) / lt.asarray([0.2, 0.3, 0.4])
    images = lt.broadcast_to(white[:, None, None], (1, 3, 64, 64))
    best = lt.argmax(example("resnet18").load(resnet)(images)).item()
    script = sys.executable, "-B", EXAMPLES / "resnet18.py"
    output = run(*script, "--model", resnet, resnet / "white.png").stdout
    assert re.fullmatch(rf".*% class {best}\n(.*% class \d\n){{4}}", output)


@pytest.fixture
def text(tmp_path):
    path = tmp_path / "text"
    path.write_text(" ".join(f"{n} squared is {n * n}." for n in range(200)))
    return path


def test_training_follows_pytorch(text, tmp_path, example, pytorch):
    steps, width, checkpoint = 50, 16, tmp_path / "checkpoint.safetensors"
    command = find_program("train_transformer"), "-n", steps, "-w", width
    run(*command, "-s0", text, tmp_path)
    start = lt.load(checkpoint)

    def train(torch):
        twin = example("pytorch_transformer")
        model = twin.Model(width)
        model.load_state_dict(
            {
                name.removeprefix("model."): torch.from_dlpack(x)
                for name, x in start.items()
                if name.startswith("model.")
            }
        )
        optimizer = torch.optim.AdamW(model.parameters())
        characters, losses = torch.tensor(list(text.read_bytes())), []
        for step in range(steps):
            lt.random.seed(step + 1)
            starts = lt.random.integers(
                0, len(characters) - twin.CONTEXT, (twin.BATCH_SIZE, 1)
            )
            windows = characters[
                torch.from_dlpack(starts + lt.arange(twin.CONTEXT + 1))
            ]
            rise = min(1, 20 * (step + 1) / steps)
            fall = (1 + math.cos(math.pi * step / steps)) / 2
            optimizer.param_groups[0]["lr"] = 3e-3 * rise * fall
            losses.append(twin.learn(model, optimizer, windows))
        return [torch.stack(losses)]

    run(*command, text, tmp_path)
    assert_close([lt.load(checkpoint)["losses"]], pytorch(train), 1e-5)
    curve = ElementTree.parse(tmp_path / "loss.svg").find("{*}polyline")
    assert len(curve.get("points").split()) == steps
    assert "another text" in run(*command, "-n9", text, tmp_path, status=1).stderr


def test_killed_training_resumes(text, tmp_path):
    command = find_program("train_transformer"), "-n90", "-c5", "-w8", text
    run(*command, tmp_path / "unbroken")
    # The progress bar fills a small pipe, which holds the run back from its end.
    reading, writing = os.pipe()
    fcntl.fcntl(writing, fcntl.F_SETPIPE_SZ, 4096)
    with subprocess.Popen([*command, tmp_path / "broken"], stderr=writing) as process:
        os.close(writing)
        shown = b""
        while b"step 12 " not in shown and (byte := os.read(reading, 1)):
            shown += byte
        process.kill()
    os.close(reading)
    checkpoint = tmp_path / "broken" / "checkpoint.safetensors"
    assert 10 <= len(lt.load(checkpoint)["losses"]) < 90

    run(*command, tmp_path / "broken")
    resumed = lt.load(checkpoint)
    for name, x in lt.load(tmp_path / "unbroken" / "checkpoint.safetensors").items():
        np.testing.assert_allclose(resumed[name], x, 1e-5, 1e-6, err_msg=name)
