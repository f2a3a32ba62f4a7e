"""OpenCV, imported in one place so that its commonest failure names the remedy."""

from sclerobench.core.errors import SetupError

try:
    import cv2
except ImportError as error:
    # mmengine requires the desktop build, which needs libGL; servers seldom have it.
    raise SetupError(
        f"OpenCV cannot load ({error}). Use its headless build: pip uninstall -y opencv-python "
        "&& pip install --force-reinstall --no-deps opencv-python-headless"
    ) from error

__all__ = ["cv2"]
