"""Prompts and responses, which need only a tokenizer."""

import json
import subprocess
import sys

import pytest
from transformers import AutoTokenizer

from scoreyard.core.errors import ItemError
from scoreyard.core.messages import Message, ToolCall
from scoreyard.core.records import Request
from scoreyard.models.engines.base import LoadOptions
from scoreyard.models.engines.chat.codec import ChatCodec
from scoreyard.models.engines.pretrained import explain
from scoreyard.models.engines.vllm_log import ErrorLog
from tests.models.engine_support import ask, model_folder
from tests.support import SMALL_MODEL

TURNS = "{% for m in messages %}[{{ m.role }}]{{ m.content }}{% endfor %}"
WEATHER = {"type": "function", "function": {"name": "天气", "parameters": {"type": "object"}}}
CALL = '{"name": "天气", "arguments": {"city": "北京"}}'
PARSED = ToolCall("天气", '{"city": "北京"}')


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A model whose tokenizer adds a BOS, and whose think tags are special tokens."""
    folder, source = tmp_path_factory.mktemp("tagged"), model_folder(SMALL_MODEL)
    tokenizer = AutoTokenizer.from_pretrained(source, add_bos_token=True)
    tokenizer.add_tokens(["<think>", "</think>", "<tool_call>"], special_tokens=True)
    tokenizer.save_pretrained(folder)
    (folder / "config.json").symlink_to(source / "config.json")
    (folder / "generation_config.json").write_text(json.dumps({"eos_token_id": [0]}))
    return folder


@pytest.fixture(scope="module")
def tokenizer(folder):
    return AutoTokenizer.from_pretrained(folder)


@pytest.fixture(scope="module")
def chat(folder):
    return ChatCodec(folder, LoadOptions())


@pytest.fixture
def render(folder, tokenizer):
    def render(template, request, **arguments):
        chat = ChatCodec(
            folder, LoadOptions(chat_template_args={"chat_template": template, **arguments})
        )
        return tokenizer.decode(chat.prepare(request).tokens)

    return render


@pytest.fixture
def reply(tokenizer):
    return lambda chat, request, text: chat.respond(
        chat.prepare(request), tokenizer.encode(text, add_special_tokens=False)
    )


def test_the_template_is_applied_once_with_one_bos(render, tokenizer):
    assert tokenizer.encode("你好")[0] == tokenizer.bos_token_id
    text = render("{{ bos_token }}{{ mood }}" + TURNS, ask("你好 {{ 1 }}", "Hi"), mood="calm")
    assert text == "<|im_start|>calm[system]Hi[user]你好 {{ 1 }}"


@pytest.mark.parametrize(
    "template",
    [
        "{% if messages[0].role == 'system' %}{{ raise_exception('No') }}{% endif %}" + TURNS,
        TURNS.replace("in messages", "in messages if m.role != 'system'"),
    ],
    ids=["refuses", "drops"],
)
def test_the_system_text_always_arrives(render, template):
    assert render(template, ask("Why?", "Be brief.")) == "[user]Be brief.\n\nWhy?"


def test_tools_always_arrive(render):
    request = ask("Rain?", "Be brief.", tools=[WEATHER])
    listing = "{% for t in tools or [] %}<{{ t.function.name }}>{% endfor %}"
    assert render(listing + TURNS, request) == "<天气>[system]Be brief.[user]Rain?"
    assert render(TURNS, request).startswith('[system]Be brief.\n\nYou can call these tools:\n{"n')


def test_a_model_without_a_template_gets_plain_text():
    folder = model_folder("distilbert/distilgpt2")
    chat, decode = ChatCodec(folder, LoadOptions()), AutoTokenizer.from_pretrained(folder).decode
    assert chat.max_model_len == 1024
    assert decode(chat.prepare(ask("def f():", "# Python")).tokens) == "# Python\n\ndef f():"
    turns = [*ask("1").messages, Message("assistant", "2"), *ask("3").messages]
    dialogue = "User: 1\n\nAssistant: 2\n\nUser: 3\n\nAssistant:"
    assert decode(chat.prepare(Request(turns)).tokens) == dialogue
    with pytest.raises(ItemError, match="empty"):
        chat.prepare(ask(""))


@pytest.mark.parametrize(
    "request_",
    [
        Request([]),
        ask([{"type": "image_url"}]),
        ask("half a pair: \ud83d"),
        ask("?", weigh=True),
        ask("?", choices=["A", " "]),
    ],
)
def test_a_bad_request_is_an_item_error(chat, request_):
    with pytest.raises(ItemError):
        chat.prepare(request_)


def test_special_tokens_go_but_think_tags_count(chat, reply):
    for end in ("<|im_end|>", "<|endoftext|>"):
        response = reply(chat, ask("?"), f"<think>想</think>答<|im_start|>案{end}")
        assert (response.reasoning, response.output, response.cut_off) == ("想", "答案", False)
    assert reply(chat, ask("?", stop=("<|im_start|>",)), "答<|im_start|>案").output == "答"


def test_a_block_that_the_template_opened_is_reasoning(folder, reply, render):
    template = TURNS + "{{ '<think>\\n' }}"
    chat = ChatCodec(folder, LoadOptions(chat_template_args={"chat_template": template}))
    cut = reply(chat, ask("?", max_tokens=2), "Maybe so")
    assert (cut.reasoning, cut.output, cut.cut_off) == ("Maybe so", "", True)
    assert reply(chat, ask("?"), "Maybe</think>\n\nYes<|im_end|>").output == "Yes"
    assert render(template, ask("?", choices=["A"])).endswith("<think>\n\n</think>\n\n")


def test_choices_switch_thinking_off(render):
    request = ask("?", choices=["A"])
    assert render("{{ enable_thinking }}", request, enable_thinking=True) == "False"


def test_a_stop_is_seen_across_the_bytes_of_a_character(chat, tokenizer):
    prompt = chat.prepare(ask("?", stop=("问题：",)))
    tokens = tokenizer.encode("答案是四十二，没有别的可能。问题：", add_special_tokens=False)
    reached = [chat.reached_stop(prompt, tokens[: end + 1]) for end in range(len(tokens))]
    assert reached == [False] * (len(tokens) - 1) + [True]


def test_a_lone_space_is_not_weighed(chat, tokenizer):
    weighed = chat.prepare(ask("?", choices=["1", "2", "No"], weigh=True)).weighed
    assert sorted(tokenizer.decode([token]) for token in weighed) == [" No", "1", "2", "No"]


def test_calls_are_parsed_only_when_tools_were_given(chat, reply):
    text = f"Wait.<tool_call>{CALL}</tool_call>"
    response = reply(chat, ask("?", tools=[WEATHER]), text)
    assert (response.output, response.tool_calls) == ("Wait.", [PARSED])
    assert reply(chat, ask("?"), text).output == text


def test_the_cause_of_a_failure_is_read_from_a_child_process():
    child = """
import json, logging.config, os
logging.config.dictConfig(json.load(open(os.environ["VLLM_LOGGING_CONFIG_PATH"])))
try:
    raise ValueError("Free memory on device is less than desired")
except ValueError:
    logging.getLogger("vllm.core").exception("Failed to start.")
"""
    log, vague = ErrorLog(), RuntimeError("See root cause above.")
    assert log.cause(vague) is vague
    with log.capturing():
        subprocess.run([sys.executable, "-c", child], check=True, capture_output=True)
    assert "Raise `gpus`" in explain(log.cause(vague))
    assert "Free memory on device" in explain(log.cause(vague))
