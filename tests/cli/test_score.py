import subprocess

from benchmarks import processes
from tests.pictures import JPEG, scene_jpeg


def test_a_folder_is_scored_and_an_unreadable_file_shows_in_the_exit_status(tmp_path):
    files = {"a.jpg": JPEG, "b.jpg": JPEG, "wall.jpg": scene_jpeg(), "broken.jpg": JPEG[:500]}
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    (labels := tmp_path / "labels.csv").write_text(
        "file,AU25,AU04,AU45\na.jpg,1,0,0\nb.jpg,0,,0\nwall.jpg,1,0,0\nbroken.jpg,1,0,0\n"
    )
    command = [*processes.MIEN, "score", tmp_path, labels]
    run = subprocess.run(command, env=processes.environment(), capture_output=True, text=True)
    assert run.stdout.splitlines() == [
        "au,pictures,positives,withheld,f1,kappa,icc",
        "AU25,3,2,1,0.500,-0.500,",
        "AU04,2,0,1,,,",
        "mean,,,,0.500,-0.500,",
    ]
    assert run.returncode == 1
    assert "AU45" in run.stderr
    assert "broken.jpg: The image is cut off" in run.stderr
