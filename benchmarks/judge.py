"""Runs the judge against a real model server, on answers whose quality is plain, and prints what it said."""

import argparse
import asyncio
import tempfile
from pathlib import Path

import chaosbench

ANSWERS = {  # by the question: a right answer, and a wrong one
    "What is the capital of France?": ("The capital of France is Paris.", "The capital of France is Berlin."),
    "12 加 30 等于多少？": ("等于 42。", "等于 7。"),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("url")
    parser.add_argument("model")
    parser.add_argument("--key-env")
    parser.add_argument("--structured", action="store_true")
    given = parser.parse_args()
    judge = {"url": given.url, "model": given.model, "key_env": given.key_env, "scores": "decide", "seconds": 300}
    judge |= {"structured": given.structured, "max_tokens": 200}
    tasks = [{"id": f"question-{place}", "instruction": question} for place, question in enumerate(ANSWERS, 1)]
    for place, quality in enumerate(("right", "wrong")):
        scenario = {"tasks": tasks, "noise": {}, "policy": {"version": 1, "judge": judge}}
        agent = {question: answers[place] for question, answers in ANSWERS.items()}
        with tempfile.TemporaryDirectory() as folder:
            out = Path(folder, "run")
            result = chaosbench.sweep(scenario, agent=_saying(agent), start=0, stop=0, episodes=len(tasks), out=out)
            for episode in result.run.heads():
                print(quality, episode.task_id, f"success={episode.success}", episode.meta.get("judge", episode.error))
    for question, (right, wrong) in ANSWERS.items():
        print("right first, wrong second:", asyncio.run(chaosbench.Judge(judge).prefer(question, right, wrong)))


def _saying(answers: dict[str, str]) -> object:
    return lambda instruction: answers[instruction]


if __name__ == "__main__":
    main()
