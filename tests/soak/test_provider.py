"""A provider stalls, cuts, resets and rate-limits at random. No cell passes part of a reply as whole."""

import random
import re
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.soak import SEED, assert_sound, size
from tests.support.environment import API_KEY

CELLS_A_KERNEL = size(15, 250)
KERNELS = 4
APIS = {
    "completions": {},
    "responses": {"OPENAI_API": "responses"},
    "messages": {"MOFA_MODEL": "anthropic:fake", "ANTHROPIC_API_KEY": API_KEY},
}


@pytest.mark.parametrize("api", APIS)
def test_a_cell_is_a_whole_answer_or_an_error(
    api, start_fake, start_kernel, cli, monkeypatch, mofa_home, report
):
    faulty = start_fake("-faults", str(SEED))
    for name, value in {**APIS[api], "OPENAI_BASE_URL": faulty.url, "ANTHROPIC_BASE_URL": faulty.url}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setenv("MOFA_IDLE_TIMEOUT", "1")  # stalls last up to two seconds
    monkeypatch.setenv("MOFA_RETRIES", "1")

    def converse(index: int, kernel) -> list[str]:
        rng, outcomes, answered = random.Random(f"{SEED} {index}"), [], []
        kernel.execute(f"%session use s{index}\n%agent set --tools calculator --window 5")
        for number in range(CELLS_A_KERNEL):
            words = " ".join([f"w{number}"] * rng.randrange(1, 40)) + " end"
            prompt, answer = rng.choice(
                [
                    (f"say {words}", words),
                    (f"think say {words}", words),
                    (f'call calculator {{"expression": "{number}*2"}}', f"Result: {number * 2}"),
                ]
            )
            run = kernel.collect(kernel.send(prompt))
            if run.status == "ok":
                assert answer in run.text
                answered.append((prompt, answer))
                outcomes.append("whole")
            else:
                assert run.reply["ename"] == "LLMError", run.error
                assert not re.search(r"\b400\b", run.error), "the provider refused the history"
                outcomes.append("LLMError")
        turns = cli.json("session", "show", f"s{index}")
        whole = [turn["messages"] for turn in turns if not turn["ended"]]
        assert [(messages[0]["content"], messages[-1]["content"]) for messages in whole] == answered
        return outcomes

    with ThreadPoolExecutor(KERNELS) as pool:
        runs = pool.map(converse, range(KERNELS), [start_kernel() for _ in range(KERNELS)])
        outcomes = Counter(outcome for run in runs for outcome in run)
    requests = faulty.requests()
    report(f"{dict(outcomes)} from {len(requests)} requests")
    assert requests[0]["path"].endswith(api)
    assert outcomes["whole"] > outcomes["LLMError"] > 0
    assert_sound(mofa_home)
