import pytest
from tests.store.kills import QUICK_JOBS, kill_and_resume


@pytest.mark.parametrize("job", QUICK_JOBS, ids=lambda job: job.argv[0])
def test_a_killed_job_resumes_to_the_same_decisions(job):
    assert kill_and_resume(job, kills=1, seed=0).total() == 1
