"""Continues a text with the gpt2 example. Other options go to that program."""

import argparse
import subprocess
import sys

from hub import find_model
from tokenizers import Tokenizer

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("prompt")
parser.add_argument("--model", default="openai-community/gpt2", help="or a folder")
parser.add_argument("--program", default="build/bin/gpt2")
options, others = parser.parse_known_args()

folder = find_model(options.model)
tokenizer = Tokenizer.from_file(folder / "tokenizer.json").compile()
prompt = tokenizer.encode(options.prompt).ids
command = [options.program, *others, str(folder), *map(str, prompt)]
run = subprocess.run(command, stdout=subprocess.PIPE, check=False)
if run.returncode:
    sys.exit(run.returncode)
print(tokenizer.decode(prompt + [int(token) for token in run.stdout.split()]))
