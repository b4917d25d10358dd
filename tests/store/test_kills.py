import pytest
from tests.store.kills import JOBS, kill_and_resume


@pytest.mark.parametrize("job", JOBS, ids=lambda job: job.argv[0])
def test_a_killed_job_resumes_to_the_same_decisions(job):
    assert kill_and_resume(job, kills=1, seed=0).total() == 1
