"""An agent that does what its instruction names, and otherwise behaves."""

import asyncio
import contextlib
import ctypes
import logging
import os
import signal
import subprocess
import sys
import threading
import time

import psutil

_shared = []


async def _swallow_cancellation():
    while True:
        with contextlib.suppress(BaseException):
            await asyncio.sleep(10)


async def _loop_on_tool(tools):
    while True:
        with contextlib.suppress(Exception):
            await tools["lookup"]()


async def _exit_in_a_task():
    sys.exit(1)


async def _block():
    time.sleep(600)


def _spin():
    while True:
        pass


def _print_for_ever():
    while True:
        print("more")


def _eat_memory():
    eaten = []
    for _ in range(100):
        eaten.append(b"x" * 10_000_000)
        time.sleep(0.005)
    time.sleep(60)


def _cycle():
    answer = {}
    answer["final_answer"] = answer
    return answer


def _leave_things():
    threading.Thread(target=time.sleep, args=(600,)).start()
    child = subprocess.Popen([sys.executable, "-c", "import time; time.sleep(120)"])
    daemon = subprocess.Popen(child.args, start_new_session=True)
    orphan = subprocess.check_output("sleep 120 >/dev/null & echo $!", shell=True, start_new_session=True, text=True)
    with open("child.pid", "w") as file:
        file.write(f"{child.pid} {daemon.pid} {orphan} {os.getpid()}")
    return "fine"


ACTS = {
    "block": lambda: time.sleep(600),
    "spin": _spin,
    "print": _print_for_ever,
    "sys_exit": lambda: sys.exit(0),
    "os_exit": lambda: os._exit(0),
    "segfault": lambda: ctypes.string_at(0),
    "eat_memory": _eat_memory,
    "child_eats": lambda: subprocess.run([sys.executable, "-c", "import time; x = b'x' * 2**29; time.sleep(60)"]),
    "stop_iteration": lambda: next(iter(())),
    "none": lambda: None,
    "bytes": lambda: b"fine",
    "nan": lambda: float("nan"),
    "cycle": _cycle,
    "huge": lambda: "fine" * 25_000_000,
    "surrogate": lambda: "\ud800",
    "leave": _leave_things,
}


async def asynchronous(instruction, tools):
    found = await tools["lookup"]()
    await asyncio.sleep(0.05)
    match instruction:
        case "hang":
            await asyncio.sleep(600)
        case "swallow":
            await _swallow_cancellation()
        case "loop":
            await _loop_on_tool(tools)
        case "exit_in_task":
            await asyncio.create_task(_exit_in_a_task())
        case "leak_then_die":
            logging.warning("found %s", found)
            os._exit(1)
        case "write_and_wait":
            await tools["pay"]()
            await asyncio.sleep(0.6)
        case "cancel_all":
            for task in asyncio.all_tasks() - {asyncio.current_task()}:
                task.cancel()
        case "await_cancelled_once":
            if not os.path.exists("cancelled"):
                open("cancelled", "w").close()
                (job := asyncio.ensure_future(asyncio.sleep(1))).cancel()
                await job
        case "terminate_once" | "terminate_once_too":
            if not os.path.exists(instruction):
                open(instruction, "w").close()
                os.kill(os.getpid(), signal.SIGTERM)
                time.sleep(5)
        case "hang_on_shared":
            _shared.append(asyncio.get_running_loop().create_future())
            await _shared[0]
        case "join_shared":
            await (_shared.pop() if _shared else asyncio.sleep(0))
        case "start_daemon":
            _leave_things()
            os._exit(1)
        case "use_daemon":
            with open("child.pid") as file:
                orphan = int(file.read().split()[2])
            await asyncio.sleep(0.3)
            return "fine" if psutil.Process(orphan).status() != psutil.STATUS_ZOMBIE else "gone"
        case _ if instruction.startswith("block briefly"):
            with open("blocked", "a") as file:
                file.write(".")
            time.sleep(0.2)
            await asyncio.sleep(0.01)
        case "pause":
            await asyncio.sleep(1)
        case "wait":
            await asyncio.sleep(0.3)
        case "die_once":
            if not os.path.exists("died"):
                open("died", "w").close()
                ACTS["segfault"]()
        case "exit_once":
            if not os.path.exists("exited"):
                open("exited", "w").close()
                os._exit(1)
        case "block_in_task":
            await asyncio.create_task(_block())
        case "die_later":
            await asyncio.sleep(0.2)
            os._exit(1)
    return ACTS.get(instruction, lambda: "fine")()


def synchronous(instruction, tools):
    tools["lookup"]()
    time.sleep(0.05)
    while instruction == "loop":
        with contextlib.suppress(Exception):
            tools["lookup"]()
    return ACTS.get(instruction, lambda: "fine")()
