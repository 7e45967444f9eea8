"""A test command for `bisect`: runs a straight kernel in which stores land as late as its waits allow.

    bisect_simulator.py [--every N COUNTER_FILE] FILE

It fails if a load reads an offset that an unfinished store writes. With `--every`, only each Nth such
run fails. It is started for every trial, so it imports next to nothing.
"""

import sys


def races(lines):
    pending = []
    for line in lines:
        words = line.partition(";")[0].split()
        offset = next((word for word in words if word.startswith("offset:")), "")
        if words[:1] == ["global_store_dword"]:
            pending.append(offset)
        elif words[:1] == ["global_load_dword"] and offset in pending:
            return True
        elif words[:1] == ["s_waitcnt_vscnt"] and int(words[2], 0) == 0:
            pending = []
    return False


def main(arguments):
    with open(arguments[-1], encoding="latin-1") as file:
        if not races(file):
            return 0
    if arguments[0] == "--every":
        with open(arguments[2], "a") as counter:
            counter.write("x")
            if counter.tell() % int(arguments[1]):
                return 0
    print("a load overtook a store")
    return 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
