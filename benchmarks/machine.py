"""Names the processor that a benchmark runs on."""

import subprocess
import sys

_ASK = """
import torch
about = torch.cpu.get_capabilities()
has = [name for name in ("avx2", "avx512_f", "avx_vnni", "avx512_vnni", "avx512_bf16", "amx_int8") if about.get(name)]
print(f"{about.get('cpu_name', 'CPU')} with {', '.join(has) or 'no AVX2'}; {torch.get_num_threads()} threads")
"""


def processor_name() -> str:
    """Describe the CPU. Another process finds out, so that torch does not add to the benchmark's memory."""
    return subprocess.check_output([sys.executable, "-c", _ASK], text=True).strip()
