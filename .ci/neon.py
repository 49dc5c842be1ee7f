"""Check that the hot loops of an Arm build use NEON vector instructions. Usage: python .ci/neon.py BUILD_DIRECTORY"""

import re
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

# Patterns for the names of the functions that dominate the run time. After a "|" comes the caller, which holds the
# loops only if GCC has inlined the function.
HOT_FUNCTION_PATTERNS = [
    "compute_block_costs",
    "sweep_.*_batch",
    "sweep_.*_strip",
    "fill_antidiagonal",
    "run_backward_pass|compute_soft_gradient",
    "align_transcript",
    "filter_sequence",
    "smooth_sequence",
    "compute_log_densities",
    "compute_scatter",
    "decode_sequence|run_task[.]isra",
]
ARITHMETIC_MNEMONICS = r"f(?:add|sub|abd|mul|div|min|max|minnm|maxnm|cmgt|cmge|cmpe?)"
VECTOR_ARITHMETIC = re.compile(rf"{ARITHMETIC_MNEMONICS}\s+v\d+\.2d")
SCALAR_ARITHMETIC = re.compile(rf"{ARITHMETIC_MNEMONICS}\s+d\d+")
FUSED_MULTIPLY_ADD = re.compile(r"f(?:ml[as]|n?madd|n?msub)\s")
BRANCH = re.compile(r"(?:b(?:\.\w+)?|[ct]bn?z)\s.*?([0-9a-f]+) <")
INSTRUCTION_BYTES = 4


def disassemble_functions(module_path: Path) -> Iterator[tuple[str, dict[int, str]]]:
    """Yield each function's name, without Cython's prefix, and its instructions by address."""
    command = ["aarch64-linux-gnu-objdump", "--disassemble", "--no-show-raw-insn", module_path]
    for listing in subprocess.check_output(command, text=True).split("\n\n"):
        if header := re.match(r"[0-9a-f]+ <(.+)>:", listing):
            lines = re.findall(r"^ +([0-9a-f]+):\t(.*)", listing, re.MULTILINE)
            name = re.sub(r".*baseline_\d*", "", header[1])
            yield name, {int(address, 16): instruction for address, instruction in lines}


def find_loop_instructions(instructions: dict[int, str]) -> list[str]:
    """Find the instructions between each backward branch and its target."""
    loop_addresses = set()
    for address, instruction in instructions.items():
        if (branch := BRANCH.match(instruction)) and (target := int(branch[1], 16)) in instructions:
            loop_addresses.update(range(target, address, INSTRUCTION_BYTES))
    return [instructions[address] for address in loop_addresses if address in instructions]


def count_matches(pattern: re.Pattern, instructions: list[str]) -> int:
    return sum(bool(pattern.match(instruction)) for instruction in instructions)


def main(build_directory: Path) -> None:
    functions = [
        function for path in build_directory.rglob("baseline.*.so") for function in disassemble_functions(path)
    ]
    errors = [
        f"{name} contains a fused multiply-add"
        for name, instructions in functions
        if any(map(FUSED_MULTIPLY_ADD.match, instructions.values()))
    ]
    print(f"{'arithmetic in loops':32} {'vector':>7} {'scalar':>7}")
    for pattern in HOT_FUNCTION_PATTERNS:
        for alternative in pattern.split("|"):
            hot_functions = {name: instructions for name, instructions in functions if re.match(alternative, name)}
            if hot_functions:
                break
        if not hot_functions:
            errors.append(f"no function name matches {pattern!r}")
        for name, instructions in hot_functions.items():
            loop_instructions = find_loop_instructions(instructions)
            vector_count = count_matches(VECTOR_ARITHMETIC, loop_instructions)
            scalar_count = count_matches(SCALAR_ARITHMETIC, loop_instructions)
            print(f"{name:32} {vector_count:7} {scalar_count:7}")
            if vector_count <= scalar_count:
                errors.append(f"{name} is not vectorized: {vector_count} vector and {scalar_count} scalar instructions")
    sys.exit("\n".join(errors) or None)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
