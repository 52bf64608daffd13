"""Writes SmolLM2's safetensors weights as an 8-bit GGUF file, with no need for torch."""

import json
from pathlib import Path

import gguf
from gguf.utility import SafetensorsLocal

# SmolLM2's own template leaves out tools, so the server could neither offer one nor read a call.
TEMPLATE = Path(__file__).with_name("tools.jinja")


def convert(source: Path, target: Path) -> None:
    """Converts the model in the folder source. The target appears only once it is whole."""
    config = json.loads((source / "config.json").read_bytes())
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    add_shape(writer, config)
    add_tokenizer(writer, source)
    add_weights(writer, source, config)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.replace(target)


def add_shape(writer: gguf.GGUFWriter, config: dict) -> None:
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])


def add_tokenizer(writer: gguf.GGUFWriter, source: Path) -> None:
    tokenizer = json.loads((source / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    control = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if t in control else "NORMAL"] for t in tokens])
    special = gguf.SpecialVocab(source, load_merges=True)
    special.chat_template = TEMPLATE.read_text()
    special.add_to_gguf(writer)


def add_weights(writer: gguf.GGUFWriter, source: Path, config: dict) -> None:
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    head_size = config["hidden_size"] // config["num_attention_heads"]
    kinds = gguf.GGMLQuantizationType
    with SafetensorsLocal(source / "model.safetensors") as tensors:
        for name, tensor in tensors.items():
            weights = gguf.dequantize(tensor.mmap_bytes(), kinds[tensor.dtype]).reshape(tensor.shape)
            if name.endswith(("q_proj.weight", "k_proj.weight")):
                # Transformers rotates a head's two halves together, and llama.cpp its neighbouring rows.
                halves = weights.reshape(-1, 2, head_size // 2, config["hidden_size"])
                weights = halves.swapaxes(1, 2).reshape(tensor.shape)
            kind = kinds.Q8_0 if weights.ndim == 2 else kinds.F32
            writer.add_tensor(names.get_name(name, [".weight"]), gguf.quantize(weights, kind), raw_dtype=kind)
