"""The window of the `human` render mode."""

import time

from PIL import Image

from dominoes_env.errors import DominoesError, SetupError

try:
    import pygame
except ModuleNotFoundError:
    raise SetupError(
        "render_mode='human' needs pygame for its window: pip install pygame-ce, "
        "or use render_mode='rgb_array' or 'ansi'"
    ) from None

_SECONDS_A_FRAME = 0.5
_TITLE = "Dominoes"


class Window:
    """Shows pictures at a pace that can be followed, until someone closes it.

    The display itself stays with pygame, so an environment that holds this can still be pickled.
    """

    def __init__(self) -> None:
        self._dismissed = False
        self._shown_at = 0.0

    def show(self, picture: Image.Image) -> None:
        if self._dismissed:
            return
        screen = pygame.display.get_surface() or self._open(picture.size)
        until_due = self._shown_at + _SECONDS_A_FRAME - time.time()
        time.sleep(min(max(until_due, 0), _SECONDS_A_FRAME))
        screen.blit(pygame.image.frombytes(picture.tobytes(), picture.size, "RGB"), (0, 0))
        pygame.display.flip()
        self._shown_at = time.time()
        if any(event.type == pygame.QUIT for event in pygame.event.get()):
            self._dismissed = True
            self.close()

    @staticmethod
    def _open(size: tuple[int, int]) -> pygame.Surface:
        try:
            pygame.display.init()
            pygame.display.set_caption(_TITLE)
            return pygame.display.set_mode(size)
        except pygame.error as error:
            raise DominoesError(
                f"cannot open a window ({error}); render_mode='rgb_array' needs none"
            ) from None

    def close(self) -> None:
        if _TITLE in pygame.display.get_caption():  # or else the window is the user's own
            pygame.display.quit()
