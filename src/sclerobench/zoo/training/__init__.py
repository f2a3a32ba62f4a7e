"""The one training loop, on mmengine's Runner."""

import shutil
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
from mmengine.config import Config
from mmengine.dist import get_dist_info
from mmengine.model import MMDistributedDataParallel
from mmengine.runner import Runner, set_random_seed
from mmengine.utils import import_modules_from_strings

from sclerobench.core.errors import InputError, SetupError
from sclerobench.core.files import hash_bytes, hash_file
from sclerobench.core.progress import notify, progress
from sclerobench.zoo.checkpoints import write_checkpoint
from sclerobench.zoo.configs import fingerprint
from sclerobench.zoo.curves import write_curves
from sclerobench.zoo.devices import device, speed_up, training_precision
from sclerobench.zoo.model import TrainingJob
from sclerobench.zoo.openmmlab import build
from sclerobench.zoo.openmmlab.compatibility import in_scope
from sclerobench.zoo.openmmlab.transforms import Results
from sclerobench.zoo.training import dataloader, distributed, hooks

# Of the saved state. It is part of a run's key, so another version starts afresh.
_STATE_VERSION = 2
_CURVE_BATCHES = 4


def train(job: TrainingJob, settings: Mapping[str, object] | None = None) -> None:
    """Train, or carry on from the state in the job's folder, and write its checkpoint.

    `settings` replaces values of the config, by dotted key.
    """
    card, classes, seed, init = job.card, job.classes, job.seed, job.init
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
    config = build.read_config(job.config_path)
    config.merge_from_dict(dict(settings or {}))
    build.set_class_count(config, len(classes))
    images = dataloader.with_few_empty(dataloader.records(config, job.training, classes))
    held_out, watched = [], []
    if job.validation and job.validation.samples and "early_stopping" in config:
        held_out = dataloader.records(config, job.validation, classes)
    elif "early_stopping" in config:
        notify("With no validation images, training runs to its end at a constant learning rate.")
    elif job.validation:
        # These only draw a curve, so labels that the model cannot use there do not stop it.
        with suppress(InputError):
            watched = dataloader.with_few_empty(dataloader.records(config, job.validation, classes))

    start, config_hash = init and hash_file(init), fingerprint(card, job.schedule)
    recipe = (_STATE_VERSION, config_hash, settings, seed, tuple(classes), start, get_dist_info())
    state = job.work_dir / f"unfinished-{_run_key(recipe, images, held_out)}" / "state.pth"
    if state.exists():
        notify(f"Resuming the interrupted training of {card.name}.")
    fit = partial(_fit, config, images, held_out, watched, classes, seed, init, state, card.name)
    weights, parameters, curves = distributed.run_together(fit)

    completed = msgspec.structs.replace(
        job.described(parameters),
        name=card.name,
        benchmark=card.benchmark,
        schedule=job.schedule,
        seed=seed,
        pretraining=job.info.pretraining or (None if init else card.pretraining.get(job.schedule)),
        steps=max([*curves["training"], *curves["validation"]], default=None),
        score_floor=_score_floor(config),
    )
    arrays = {name: tensor.cpu().numpy() for name, tensor in weights.items()}
    write_curves(job.out, "step", curves["training"], curves["validation"])
    write_checkpoint(job.out, arrays, completed, classes)
    shutil.rmtree(state.parent, ignore_errors=True)


def _fit(
    config: Config,
    images: list[Results],
    held_out: list[Results],
    watched: list[Results],
    classes: Sequence[str],
    seed: int,
    init: Path | None,
    state: Path,
    name: str,
) -> tuple[dict[str, Any], int, dict[str, Any]]:
    """What every process runs. Returns the weights, the count of parameters, and the curves."""
    # Another process has not read the config, so has not yet registered what it names.
    import_modules_from_strings(**config.get("custom_imports", {"imports": []}))
    with in_scope(build.scope_of(config)):
        curves = hooks.CurvesHook(_some_batches(config, watched, classes) if watched else [])
        set_random_seed(seed)
        network = _initial_network(config, init)
        speed_up(network, config.get("bfloat16", []), training_precision())
        with _runner(config, network, images, held_out, classes, seed, state.parents[1]) as runner:
            runner.register_hook(hooks.ResumeHook(state, config.get("save_seconds", 60)), "LOW")
            runner.register_hook(curves)
            with progress(f"Training {name}", runner.max_iters) as advance:
                runner.register_hook(hooks.StepHook(advance), "VERY_LOW")
                runner.train()
            parameters = sum(each.numel() for each in network.parameters())
            return hooks.final_weights(runner), parameters, curves.state


def _some_batches(config: Config, images: list[Results], classes: Sequence[str]) -> list[Any]:
    """Varied as training images are, so that the two losses compare."""
    examples = dataloader.SeededDataset(images, config.train_pipeline, classes)
    draws = dataloader.SeededSampler(len(images), 0, endless=True)
    loader = dataloader.loader(examples, draws, {**config.train_dataloader, "num_workers": 0})
    return list(islice(loader, _CURVE_BATCHES))


def _run_key(recipe: object, *sets: list[Results]) -> str:
    """Tells runs apart, so that one never resumes from the state of another."""
    examples = [each for examples in sets for each in examples]
    files = sorted({each["img_path"] for each in examples if "img_path" in each})
    return hash_bytes(
        repr((recipe, [len(examples) for examples in sets])),
        *(hash_bytes(msgspec.msgpack.encode(each, enc_hook=_as_bytes)) for each in examples),
        *(hash_file(Path(file)) for file in files),
    )


def _as_bytes(value: object) -> bytes:
    return value.tobytes() if isinstance(value, np.ndarray) else repr(value).encode()


def _initial_network(config: Config, init: Path | None) -> Any:
    if init:
        build.drop_pretraining(config)
    network = build.build_network(config)
    if init:
        build.load_exactly(network, build.read_weights(init).tensors, init)
        return network
    try:
        network.init_weights()
    except OSError as error:
        raise SetupError(
            f"The pretrained weights that this schedule starts from cannot be fetched ({error}). "
            "Connect to the internet, or use --schedule quick."
        ) from error
    return network


class _Runner(Runner):
    def _init_model_weights(self) -> None:
        """They are set already, and must not be drawn again."""

    def setup_env(self, env_cfg: object) -> None:
        """The stock method changes how the whole program starts processes and threads."""
        self._rank, self._world_size = get_dist_info()
        self._timestamp = "log"

    def _log_env(self, env_cfg: object) -> None:
        """The stock report starts compilers to ask their versions."""

    def dump_config(self) -> None:
        """The checkpoint names its config, and the Runner is given only parts of it."""

    def wrap_model(self, model_wrapper_cfg: object, model: Any) -> Any:
        model.to(device())
        if self._world_size == 1:
            return model
        return MMDistributedDataParallel(module=model, find_unused_parameters=True)


@contextmanager
def _runner(
    config: Config,
    network: Any,
    images: list[Results],
    held_out: list[Results],
    classes: Sequence[str],
    seed: int,
    work_dir: Path,
) -> Iterator[Runner]:
    examples = dataloader.SeededDataset(images, config.train_pipeline, classes)
    endless = "max_iters" in config.train_cfg
    draws = dataloader.SeededSampler(len(images), seed, endless=endless, share=get_dist_info())
    plain = config.to_dict()
    schedulers = plain.get("param_scheduler") or []
    runner = _Runner(
        model=network,
        work_dir=str(work_dir),
        train_dataloader=dataloader.loader(examples, draws, config.train_dataloader),
        train_cfg=plain["train_cfg"],
        optim_wrapper=plain["optim_wrapper"],
        param_scheduler=[each for each in schedulers if held_out or "Plateau" not in each["type"]]
        or None,
        default_hooks=dict.fromkeys(["runtime_info", "timer", "logger", "checkpoint"]),
        custom_hooks=plain.get("custom_hooks"),
        default_scope=build.scope_of(config),
        randomness={"seed": seed},
        # mmengine keeps its loggers and message hubs for ever, by name.
        experiment_name=uuid.uuid4().hex,
    )
    if held_out:
        examples = dataloader.SeededDataset(held_out, config.val_pipeline, classes)
        loader = dataloader.loader(
            examples, dataloader.SeededSampler(len(held_out), 0), config.train_dataloader
        )
        runner._val_loop = hooks.ValidationLoss(runner, loader)
        runner.register_hook(hooks.EarlyStoppingHook(**config.early_stopping))
    try:
        yield runner
    finally:
        # Windows cannot delete a folder whose log is still open.
        for handler in list(runner.logger.handlers):
            runner.logger.removeHandler(handler)
            handler.close()


def _score_floor(config: Config) -> float | None:
    settings = build.reporting_settings(config)
    # YOLOv3 has one floor for objectness and one for the class, and reports their product.
    return max(settings.get("conf_thr", 0), settings.get("score_thr", 0)) or None
