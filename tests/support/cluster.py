"""A real Kubernetes control plane on loopback. It has no node, so its Pods never start."""

import base64
import json
import os
import re
import secrets
import subprocess
from contextlib import ExitStack, contextmanager

from testbed.servers import free_port, program, running
from tests.support.operation import ROOT, eventually

_CONTROLLERS = "cronjob,job,serviceaccount,garbagecollector"


class Cluster:
    def __init__(self, config):
        self._command = [
            program("kubectl"),
            "--kubeconfig",
            config,
            "--cache-dir",
            config.with_name("cache"),
            "-n",
            "egf",
        ]

    def kubectl(self, *arguments):
        result = subprocess.run([*self._command, *arguments], capture_output=True, text=True)
        if result.returncode:
            raise RuntimeError(result.stderr)
        return result.stdout

    def get(self, *arguments):
        return json.loads(self.kubectl("get", *arguments, "-o", "json"))

    def apply(self, overlay):
        """Put an overlay in the place of the last one. Any warning, such as Pod Security's, is an error."""
        self.kubectl("delete", "cronjobs,jobs", "--all")
        self.kubectl("apply", "--warnings-as-errors", "-k", ROOT / "k8s/overlays" / overlay)

    def start(self, cronjob, count=1):
        """Make a Job of a CronJob: its name and its first Pods."""
        job = f"{cronjob}-{secrets.token_hex(3)}"
        self.kubectl("create", "job", job, f"--from=cronjob/{cronjob}", "--warnings-as-errors")
        return job, self.pods(job, count)

    def pods(self, job, count):
        """Wait for this many Pods of a Job that have not ended, and give them in the order of their indexes."""

        def pending():
            pods = self.get("pods", "-l", f"job-name={job}", "--field-selector", "status.phase=Pending")["items"]
            return len(pods) == count and sorted(pods, key=lambda pod: pod["metadata"]["name"])

        return eventually(pending)

    def end(self, pod, exit_code):
        """Report what a node would, when the Pod's container ends."""
        state = {"name": "egf-batch", "image": "x", "imageID": "", "ready": False, "restartCount": 0}
        # Dated back, so that the controller's pause before a retry is already over.
        ended = {"terminated": {"exitCode": exit_code, "finishedAt": "2020-01-01T00:00:00Z"}}
        status = {"phase": "Failed" if exit_code else "Succeeded", "containerStatuses": [state | {"state": ended}]}
        patch = json.dumps({"status": status})
        self.kubectl("patch", "pod", pod["metadata"]["name"], "--subresource=status", "--type=merge", "-p", patch)

    def outcome(self, job):
        """Wait for a Job's end: its last condition and its status."""

        def ended():
            status = self.get("job", job)["status"]
            return next(
                ((c, status) for c in status.get("conditions", []) if c["type"] in ("Complete", "Failed")), None
            )

        return eventually(ended)

    def process_of(self, pod):
        """The command and the environment that a node would give the Pod's container."""
        (container,) = pod["spec"]["containers"]
        environment = {}
        for source in container["envFrom"]:
            ((kind, reference),) = source.items()
            environment |= self._data(kind, reference["name"])
        for entry in container["env"]:
            source = entry.get("valueFrom", {})
            if "value" in entry:
                environment[entry["name"]] = entry["value"]
            elif "fieldRef" in source:
                kind, key = re.fullmatch(r"metadata\.(\w+)\['(.*)'\]", source["fieldRef"]["fieldPath"]).groups()
                environment[entry["name"]] = pod["metadata"][kind][key]
            elif self.kubectl("get", "secret", source["secretKeyRef"]["name"], "--ignore-not-found"):
                environment[entry["name"]] = self._data("secretRef", source["secretKeyRef"]["name"])[
                    source["secretKeyRef"]["key"]
                ]
        words = [*container["command"], *container["args"]]
        return [re.sub(r"\$\((\w+)\)", lambda name: environment[name[1]], word) for word in words], environment

    def _data(self, kind, name):
        if kind == "configMapRef":
            return self.get("configmap", name)["data"]
        return {key: base64.b64decode(value).decode() for key, value in self.get("secret", name)["data"].items()}


@contextmanager
def control_plane(folder):
    etcd, peers, api = (f"127.0.0.1:{free_port()}" for _ in range(3))
    token, key, config = secrets.token_hex(16), folder / "accounts.key", folder / "kubeconfig"
    subprocess.run([program("openssl"), "genrsa", "-out", key, "2048"], check=True, capture_output=True)
    (folder / "tokens.csv").write_text(f"{token},admin,1,system:masters\n")
    server = {"server": f"https://{api}", "certificate-authority": str(folder / "certs/apiserver.crt")}
    config.write_text(
        json.dumps(
            {
                "clusters": [{"name": "test", "cluster": server}],
                "users": [{"name": "test", "user": {"token": token}}],
                "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
                "current-context": "test",
            }
        )
    )
    cluster = Cluster(config)
    with ExitStack() as stack:

        def start(name, options):
            command = [program(name), *options.split()]
            stack.enter_context(running(command, folder / f"{name}.log", cwd=folder, env={"PATH": os.environ["PATH"]}))

        start(
            "etcd",
            f"--data-dir=etcd --unsafe-no-fsync --listen-client-urls=http://{etcd} "
            f"--advertise-client-urls=http://{etcd} --listen-peer-urls=http://{peers}",
        )
        start(
            "kube-apiserver",
            f"--etcd-servers=http://{etcd} --bind-address=127.0.0.1 --advertise-address=127.0.0.1 "
            f"--secure-port={api.partition(':')[2]} --endpoint-reconciler-type=none --cert-dir=certs "
            "--token-auth-file=tokens.csv --authorization-mode=RBAC --service-cluster-ip-range=10.96.0.0/24 "
            f"--service-account-issuer=https://{api} --service-account-key-file={key.name} "
            f"--service-account-signing-key-file={key.name}",
        )
        eventually(lambda: cluster.kubectl("get", "--raw", "/readyz"), RuntimeError)
        start(
            "kube-controller-manager",
            f"--kubeconfig={config.name} --secure-port=0 --leader-elect=false --controllers={_CONTROLLERS}",
        )
        cluster.kubectl("apply", "-f", ROOT / "k8s/base/namespace.yaml")
        keys = (f"--from-literal={name}={os.environ[name]}" for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY"))
        cluster.kubectl("create", "secret", "generic", "egf-s3", *keys)
        yield cluster
