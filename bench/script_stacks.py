"""How much of the time of Puma, php-fpm and a job in numpy and pandas is under the right script function.

docs/reference/performance.md gives the method.
"""

import re
import shutil
import socket
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from jit_servers import traffic
from jit_stacks import next_span, rates, sleep_until
from runs import Settings, running_daemon
from samples import Sample, samples_of
from servers import PORT, Sandbox, private_network

SOURCES = Path(__file__).resolve().with_name("scripts")
DIGEST = r":EVP_Digest\w*Update"
FPM_CONFIG = """
[global]
error_log = fpm.log
daemonize = no
[shop]
listen = 127.0.0.1:9000
pm = static
pm.max_children = 4
"""
NGINX_CONFIG = """
daemon off; pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path t; proxy_temp_path t; fastcgi_temp_path t; uwsgi_temp_path t; scgi_temp_path t;
  server {{
    listen 127.0.0.1:{port};
    location / {{
      include {parameters}; fastcgi_param SCRIPT_FILENAME {folder}/shop.php; fastcgi_pass 127.0.0.1:9000;
    }}
  }}
}}
"""


@dataclass
class App:
    name: str
    module: str
    evaluator: str  # Its native function, whose samples must have script frames.
    # From a pattern of native frames, as MODULE:FUNCTION, to the only script function that leads there.
    owners: dict[str, str] = field(default_factory=dict)
    has_traffic: bool = True


def listens(port: int) -> Callable[[], bool]:
    def is_ready() -> bool:
        with socket.socket() as handle:
            return handle.connect_ex(("127.0.0.1", port)) == 0

    return is_ready


@contextmanager
def puma(box: Sandbox, *options: str) -> Iterator[tuple[App, int]]:
    command = ["ruby", *options, "/usr/bin/puma", "-e", "production", "-t", "4:4"]
    owners = {":deflate$": "Shop#compress", DIGEST: "Shop#sign"}
    with box.running([*command, "-b", f"tcp://127.0.0.1:{PORT}", "shop.ru"], listens(int(PORT))) as pid:
        yield App(" ".join(["Puma and Sinatra", *options]), "[ruby]", "rb_vm_exec", owners), pid


@contextmanager
def php_fpm(box: Sandbox, *options: str) -> Iterator[tuple[App, int]]:
    (box.data / "fpm.conf").write_text(FPM_CONFIG)
    parameters = box.program("etc/nginx/fastcgi_params")
    (box.data / "nginx.conf").write_text(NGINX_CONFIG.format(port=PORT, folder=box.data, parameters=parameters))
    fpm = [box.program("usr/sbin/php-fpm*"), "-n", "-p", str(box.data), "-y", str(box.data / "fpm.conf")]
    nginx = [box.program("usr/sbin/nginx"), "-p", str(box.data), "-c", "nginx.conf", "-e", "stderr"]
    owners = {":deflate$": "compress", DIGEST: "sign", ":usleep": "charge"}
    with box.running([*fpm, "-dzend_extension=opcache", *options], listens(9000)) as pid:
        with box.running(nginx, listens(int(PORT))):
            yield App(" ".join(["php-fpm behind nginx", *options[:1]]), "[php]", "execute_ex", owners), pid


@contextmanager
def job(box: Sandbox) -> Iterator[tuple[App, int]]:
    box.environment["OPENBLAS_NUM_THREADS"] = "1"  # Its own threads run no script.
    owners = {":deflate$": "compress", "blas.*:.*gemm": "multiply", ":.*clock_nanosleep": "charge"}
    with box.running(["/usr/bin/python3", "job.py"]) as pid:
        yield App("numpy and pandas", "[python]", "_PyEval_EvalFrameDefault", owners, False), pid


def judge(app: App, sample: Sample) -> str:
    script = [frame.function for frame in sample.frames if frame.module == app.module]
    native = [f"{frame.module}:{frame.function}" for frame in sample.frames if frame.module != app.module]
    owners = {owner for pattern, owner in app.owners.items() if any(re.search(pattern, name) for name in native)}
    if not owners <= set(script) or not all(script):
        return "WRONG: under another function, or one without a name"
    if sample.unwind:
        return f"WRONG: unwind={sample.unwind}"
    if not script:
        runs_script = any(name.endswith(":" + app.evaluator) for name in native)
        return "WRONG: without its script" if runs_script else "right, outside any script"
    return "right, in a function that native code proves" if owners else "right, in another function"


def measure(app: App, pid: int, settings: Settings) -> None:
    with running_daemon(settings, pid, {}) as daemon:
        time.sleep(settings.seconds / 4)
        span = next_span(settings.seconds)
        sleep_until(span.until + 1)
        print(f"{app.name}, at {rates(daemon, span)}")
        for metric in ("cpu", "blocked"):
            verdicts: Counter[str] = Counter()
            for sample in samples_of(daemon, span, [], metric):
                verdicts[judge(app, sample)] += sample.weight
            right = sum(weight for verdict, weight in verdicts.items() if verdict.startswith("right"))
            print(f"  {metric}: {verdicts.total() / 1e9:.1f} s, {100 * right / verdicts.total():.2f}% right")
            for verdict, weight in verdicts.most_common():
                print(f"    {100 * weight / verdicts.total():6.2f}% {verdict}", flush=True)


def compare(settings: Settings) -> None:
    print("Scripts without flags for Wick, with the default daemon")
    jit = ("-dopcache.jit=tracing", "-dopcache.jit_buffer_size=64M")
    with private_network(), tempfile.TemporaryDirectory() as folder:
        box = Sandbox(settings, Path(folder))
        for source in SOURCES.iterdir():
            Path(shutil.copy(source, box.data)).chmod(0o644)
        for start in (puma(box), puma(box, "--yjit"), php_fpm(box), php_fpm(box, *jit), job(box)):
            with start as (app, pid):
                if app.has_traffic:
                    with traffic(int(PORT), settings.tool_cpu, settings):
                        measure(app, pid, settings)
                else:
                    measure(app, pid, settings)
    print("target: at least 99% right\n")
