"""Networks that are trained from scratch, beside the best GMM model, on each device."""

from pathlib import Path

import click
from process import FOLDER, markdown, run_dasr, seconds

import dasr
from dasr.core.device import gpu_absence

KINDS: dict[str, dict[str, object]] = {
    "hybrid": {"neural.kind": "hybrid", "decode.compare": "[tri3]"},
    "phones": {"neural.kind": "ctc"},
    "pieces": {"neural.kind": "ctc", "neural.pieces": 100},
    "pretrained": {"neural.kind": "pretrained"},
}


@click.command(help=__doc__)
@click.argument("corpus", type=FOLDER)
@click.argument("work", type=FOLDER)
@click.option("--kind", "kinds", type=click.Choice(list(KINDS)), multiple=True, default=["hybrid"])
@click.option("--device", "devices", type=click.Choice(["cpu", "cuda"]), multiple=True, default=["cpu", "cuda"])
def main(corpus: Path, work: Path, kinds: tuple[str, ...], devices: tuple[str, ...]) -> None:
    rows = []
    for device in devices:
        if device == "cuda" and (absence := gpu_absence()):
            click.echo(f"Skipping the GPU: {absence}.", err=True)
            continue
        for kind in kinds:
            folder, settings = work / f"{kind}-{device}", KINDS[kind] | {"acts.discovery.when": "never"}
            results, _ = run_dasr(corpus, folder, settings, "--device", device, "--stage=0")
            scores = {name: model["scores"]["test"] for name, model in results["models"].items() if "scores" in model}
            # A hybrid's phones are held to the GMMs' own reference.
            reference = folder / f"exp/{'tri3' if 'tri3' in scores else 'neural'}/scores/test/phones.ref.txt"
            scores["neural"]["phones"]["error"] = dasr.score(reference, folder / "export/test/phones/best.txt").rate
            for name, own in scores.items():
                training = seconds(results, *(["07"] if name == "neural" else ["04", "05", "06"]))
                rows.append(
                    {"Model": kind if name == "neural" else name, "Device": device, "Training, s": training}
                    | {"Decoding, s": results["models"][name]["decode_seconds"]["test"]}
                    | {"Word error": own["words"]["error"], "Oracle": own["words"]["oracle_error"]}
                    | {"Phone error": own["phones"]["error"]}
                )
    click.echo(markdown(rows) if rows else "")


if __name__ == "__main__":
    main()
