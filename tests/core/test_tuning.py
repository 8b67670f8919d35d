import gc

import pytest

import scoreyard


@pytest.mark.parametrize("own", [(700, 10, 10), (0, 10, 10), (500_000, 1, 1)])
def test_a_users_program_keeps_its_garbage_collection_settings(make_spec, own):
    before = gc.get_threshold()
    gc.set_threshold(*own)
    try:
        assert scoreyard.run(make_spec())["status"] == "completed"
        with pytest.raises(scoreyard.InputError):
            scoreyard.resume("no such run")
        assert gc.get_threshold() == own
    finally:
        gc.set_threshold(*before)
