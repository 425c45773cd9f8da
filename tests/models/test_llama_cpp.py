"""A real llama.cpp server with SmolLM2-360M-Instruct, converted once into the user's cache."""

import json
import os
import socket
import subprocess
import time
from pathlib import Path

import httpx2
import pytest

from kernforge.chat import Message, ModelError, ToolSpec
from kernforge.testing import require_program

MODEL = "HuggingFaceTB/SmolLM2-360M-Instruct"
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "kernforge-tests")
READ = ToolSpec(
    "read_file",
    "Read a file.",
    {"type": "object", "properties": {"path": {"type": "string"}}, "required": ["path"]},
)


def convert(target):
    import gguf
    import huggingface_hub

    names = ["config.json", "tokenizer.json", "model.safetensors"]
    try:
        source = Path(huggingface_hub.snapshot_download(MODEL, allow_patterns=names))
    except OSError as error:
        pytest.skip(f"{MODEL} cannot be downloaded: {error}")
    config = json.loads((source / "config.json").read_bytes())
    writer = gguf.GGUFWriter(target, "llama")
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    add_vocabulary(writer, json.loads((source / "tokenizer.json").read_bytes()), config)
    add_tensors(writer, source / "model.safetensors", config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


def add_vocabulary(writer, tokenizer, config):
    numbers = tokenizer["model"]["vocab"]
    special = {each["content"] for each in tokenizer["added_tokens"]}
    tokens = sorted(numbers, key=numbers.get)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([3 if token in special else 1 for token in tokens])
    merges = tokenizer["model"]["merges"]
    writer.add_token_merges([each if isinstance(each, str) else " ".join(each) for each in merges])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_add_bos_token(False)


def add_tensors(writer, path, config):
    import gguf
    import numpy

    raw = numpy.memmap(path, mode="r")
    start = 8 + int.from_bytes(raw[:8].tobytes(), "little")
    header = json.loads(raw[8:start].tobytes())
    header.pop("__metadata__", None)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    heads = {"q_proj": config["num_attention_heads"], "k_proj": config["num_key_value_heads"]}
    for name, entry in header.items():
        first, last = entry["data_offsets"]
        bfloats = raw[start + first : start + last].view("<u2")
        values = (bfloats.astype("<u4") << 16).view("<f4").reshape(entry["shape"])
        if count := heads.get(name.split(".")[-2]):  # llama.cpp interleaves the rotary halves
            halves = values.reshape(count, 2, -1, values.shape[1])
            values = halves.swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        renamed = names.get_name(name, try_suffixes=(".weight",))
        writer.add_tensor(renamed, gguf.quantize(numpy.asarray(values), kind), raw_dtype=kind)


def weights():
    path = CACHE / "SmolLM2-360M-Instruct-Q8_0.gguf"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        scratch = path.with_suffix(f".{os.getpid()}")
        convert(scratch)
        scratch.replace(path)
    return path


def wait_until_ready(process, url):
    deadline = time.monotonic() + 300
    while process.poll() is None and time.monotonic() < deadline:
        try:
            if httpx2.get(f"{url}/health").is_success:
                return
        except httpx2.TransportError:
            pass
        time.sleep(0.2)
    pytest.fail("llama-server did not start")


@pytest.fixture(scope="module")
def llama():
    command = [require_program("llama-server"), "-m", weights(), "-c", "512", "-t", "1", "-np", "1"]
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    # The model's own template drops tools without a word.
    command += ["--jinja", "--chat-template-file", Path(__file__).with_name("tools.jinja")]
    with subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as process:
        try:
            wait_until_ready(process, f"http://127.0.0.1:{port}")
            yield f"http://127.0.0.1:{port}"
        finally:
            process.kill()


@pytest.mark.parametrize("provider", ["llama.cpp", "anthropic-compatible", "responses-compatible"])
class TestEachDialect:
    @pytest.fixture(autouse=True)
    def chosen(self, project, configure, llama, provider):
        configure(temperature=0, max_tokens=48)
        assert project.run("model", provider, "--base-url", llama).status == 0

    def test_streaming(self, ask):
        reply = ask("What is the capital of France?", max_tokens=12)
        assert "Paris" in reply.message.text
        assert len(ask.streamed("text")) > 2
        assert "".join(ask.streamed("text")) == reply.message.text
        assert reply.usage.input_tokens > 8
        assert reply.usage.output_tokens > 2

    def test_a_tool_call_and_its_result(self, ask):
        question = 'Call read_file with the path "driver.c".'
        reply = ask(question, tools=(READ,))
        assert reply.stop == "tool_calls", reply.message.text
        (call,) = reply.message.calls
        assert (call.name, json.loads(call.arguments)) == ("read_file", {"path": "driver.c"})
        result = Message("tool", "int answer = 42;", call_id=call.id)
        following = ask(question, reply.message, result, tools=(READ,))
        assert following.usage.input_tokens > reply.usage.input_tokens + reply.usage.output_tokens

    def test_an_overlong_prompt(self, ask):
        with pytest.raises(ModelError, match="too long") as raised:
            ask("word " * 600)
        assert raised.value.kind == "context"


def test_structured_output(project, configure, llama, ask):
    configure(provider="llama.cpp", model="any", base_url=llama, temperature=0)
    city = {"city": {"enum": ["Rome", "Paris"]}}
    schema = {"type": "object", "properties": city, "required": ["city"]}
    reply = ask("Capital of France?", schema=schema | {"additionalProperties": False})
    assert json.loads(reply.message.text) == {"city": "Paris"}
