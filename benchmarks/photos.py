"""Measure accuracy on synthetic photos against the original digits, or on real images.

python -m benchmarks.photos [--count 1000] [--split test] [STYLE ...]
python -m benchmarks.photos --real pictures.zip
"""

import argparse
from collections.abc import Sequence
from io import BytesIO
from time import process_time

import numpy as np

from helpers import convnet, data, metrics, network, softmax
from helpers.model import Model
from tests.support.handwriting_archive import load_single_digits, transcribe_pages


def report_real_images(archive_path: str, models: Sequence[Model]) -> None:
    """Print each model's accuracy and errors. A rejected image counts as an error."""
    images, labels = load_single_digits(archive_path)
    for model in models:
        predictions = np.where(images.any(axis=1), model.predict(images), -1)
        is_correct = predictions == labels
        low, high = metrics.confidence_interval(is_correct.mean(), len(labels))
        interval = f"95% interval {low:.1%} to {high:.1%}"
        print(f"{is_correct.sum()} of {len(labels)} correct ({interval})")
        errors = [f"{labels[i]}>{predictions[i]}" for i in np.flatnonzero(~is_correct)]
        print("label>prediction (-1 is rejected):", *sorted(errors))
        for expected, actual in transcribe_pages(archive_path, model):
            print(f"expected {expected}, predicted {actual}")


def report_styles(
    digits: data.Digits, styles: list[str], models: Sequence[Model]
) -> None:
    """Print a table row per style. A rejected image counts as an error."""
    baselines = [model.predict(digits.images) == digits.labels for model in models]
    print("| style | network | change | softmax | change | rejected | ms |")
    print("|---|---|---|---|---|---|---|")
    print(
        f"| original | {baselines[0].mean():.1%} | | {baselines[1].mean():.1%} | | | |"
    )
    for style in styles:
        rng = np.random.default_rng(data.STYLES.index(style))
        outputs, durations = np.zeros_like(digits.images), []
        for i, image in enumerate(digits.images):
            file = BytesIO(data.dress(image, style, rng))
            start_time = process_time()
            try:
                outputs[i] = data.digit_from_image(file)
            except ValueError:
                continue
            durations.append(process_time() - start_time)
        is_accepted, cells = outputs.any(axis=1), [style]
        for model, baseline in zip(models, baselines, strict=True):
            is_correct = is_accepted & (model.predict(outputs) == digits.labels)
            differences = 100.0 * is_correct - 100.0 * baseline
            standard_error = differences.std(ddof=1) / np.sqrt(len(differences))
            cells.append(f"{is_correct.mean():.1%}")
            cells.append(f"{differences.mean():+.1f} ± {standard_error:.1f}")
        cells += [str(np.sum(~is_accepted)), f"{1000 * np.median(durations):.0f}"]
        print("|", " | ".join(cells), "|", flush=True)


def report_pages(digits: data.Digits, model: Model) -> None:
    """Print segmentation and accuracy for `dress_page` with ten rows of eight digits."""
    rng, page_count = np.random.default_rng(0), len(digits) // 80
    segmented_count, correct_count, baseline_count, durations = 0, 0, 0, []
    for i in range(page_count):
        images, labels = digits.take(slice(80 * i, 80 * i + 80))
        file = BytesIO(data.dress_page(np.split(images, 10), rng))
        start_time = process_time()
        try:
            page = data.find_digits(file)
        except ValueError:
            continue
        durations.append(process_time() - start_time)
        if np.bincount(page.rows).tolist() == [8] * 10:
            segmented_count += 1
            correct_count += np.sum(model.predict(page.images) == labels)
            baseline_count += np.sum(model.predict(images) == labels)
    print(
        f"\n{segmented_count} of {page_count} pages segmented correctly, in "
        f"{np.median(durations):.2f} s each. {correct_count} of {80 * segmented_count} "
        f"digits classified correctly, against {baseline_count} of the originals."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("styles", nargs="*", default=data.STYLES)
    parser.add_argument("--count", type=int, default=1000)
    parser.add_argument("--split", choices=["valid", "test"], default="test")
    parser.add_argument("--real", metavar="ZIP")
    parser.add_argument("--seed", type=int, default=0, help="training seed for --real")
    options = parser.parse_args()
    train, valid, test = data.load_mnist()
    if options.real:
        models = [
            module.train(train, seed=options.seed) for module in (network, convnet)
        ]
        report_real_images(options.real, models)
        return
    digits = (test if options.split == "test" else valid).take(slice(options.count))
    model = network.train(train, hidden=(256,), epochs=10)
    report_styles(digits, options.styles, [model, softmax.train(train, epochs=30)])
    if options.count >= 80:
        report_pages(digits, model)


if __name__ == "__main__":
    main()
