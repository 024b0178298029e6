import os
import re
import sys
import unittest

from jobs import JobTest, run

OUT_OF_STEP = "rank 1 is out of step"
DEPARTED = "rank 1 departed"
RANKS = {"ddp": 3, "fsdp": 3, "mesh": 4}


class Training(JobTest):
    def test_an_intact_job_has_the_same_results_as_without(self):
        for kind, ranks in RANKS.items():
            with self.subTest(kind):
                results = [run("train", kind, None, each, ranks=ranks) for each in (True, False)]
                self.assert_passes(results[0])
                losses = [sorted(re.findall(r"rank.*?loss [-.\d]+", each.out)) for each in results]
                self.assertEqual(len(losses[0]), ranks)
                self.assertEqual(*losses)

    def test_a_rank_that_runs_out_of_batches_is_named(self):
        for kind, site in (("ddp", "@backward"), ("fsdp", "@forward"), ("mesh", "@forward")):
            for mistake in ("returns", "destroys"):
                with self.subTest(kind=kind, mistake=mistake):
                    result = run("train", kind, mistake, ranks=RANKS[kind])
                    self.assert_verdict(result, DEPARTED, site)

    def test_a_rank_that_alone_reduces_its_loss_is_named_with_both_sites(self):
        for kind, site in (("ddp", "@backward"), ("fsdp", "@forward")):
            with self.subTest(kind):
                result = run("train", kind, "logs")
                self.assert_verdict(result, OUT_OF_STEP, "rank 1 .*@log", f"ranks 0, 2 .*{site}")
                self.assertNotRegex(result.err, r"(distributed_c10d|graph|_patches)\.py:")

    def test_a_rank_that_skips_a_step_is_named(self):
        result = run("train", "ddp", "skips a step")
        self.assert_verdict(result, OUT_OF_STEP, "rank 1 +barrier", "all_reduce.*@backward")

    def test_a_rank_with_another_model_is_named(self):
        result = run("other_model", "ddp", "dtype")
        self.assert_verdict(result, OUT_OF_STEP, "rank 1 .*float64.*@wrap")
        result = run("other_model", "fsdp", "width")
        self.assert_verdict(result, OUT_OF_STEP, r"rank 1 +all_gather.*\[15\].*@first_forward")

    def test_layers_in_another_order_are_named(self):
        self.assert_verdict(run("layers_in_another_order"), OUT_OF_STEP, "all_gather.*@layer")

    def test_a_call_without_python_frames_has_the_site_of_backward(self):
        self.assert_verdict(run("call_without_frames"), OUT_OF_STEP, "all_reduce.*@frameless")


class Mismatches(JobTest):
    def test_what_differs_is_named(self):
        for what, patterns in {
            "operation": ["rank 1 +barrier.*@operation", "last call in step.*@in_step"],
            "dtype": ["rank 1 .*int32.*@dtype", "0, 2 .*float32", "differ in: dtype\n"],
            "count": [r"rank 1 .*\[409598\]", r"0, 2 .*\[409600\]"],
            "shape": [r"rank 1 .*\[3, 2\]", "differ in: shape\n"],
            "keys": [r"rank 1 .*\[4, 4\]", r"0, 2 .*\[2, 8\]"],
            "op": ["rank 1 .*op=max", "0, 2 .*op=sum"],
            "all_gather": [r"rank 1 +all_gather.*\[2\]"],
            "scatter": [r"rank 1 +scatter.*\[2\]"],
            "uneven": [r"rank 1 +reduce_scatter.*\[1, 2, 4\]"],
            "coalesced": [r"rank 1 .*\[4, 2\]"],
            "placement": ["rank 1 .*op=max.*@placement"],
            "compiled": [r"rank 1 +all_reduce.*\[2\].*scenes\.py"],
            "monitored": ["rank 1 +monitored_barrier"],
            "split": [r"rank 1 .*\[2\]"],
            "caught": ["rank 1 +barrier"],
        }.items():
            with self.subTest(what):
                self.assert_verdict(run("differs", what), OUT_OF_STEP, *patterns)

    def test_a_root_is_shown_as_a_rank_of_the_world(self):
        result = run("differs", "root", ranks=4)
        self.assert_verdict(result, OUT_OF_STEP, '"trio"', "rank 1 .*root=2", "2-3 .*root=3")

    def test_splits_that_differ_name_the_pair(self):
        result = run("differs", "splits")
        self.assert_verdict(
            result, "out of step", "1-2", r"float32\[1\]", r"float32\[3\]", "@splits"
        )

    def test_no_bad_call_returns_if_ranks_wait_for_agreement(self):
        result = run("writes_nothing", ACTORS_WAIT_FOR_AGREEMENT="1")
        self.assert_verdict(result, OUT_OF_STEP)
        self.assertEqual(result.out, "")


class Deadlocks(JobTest):
    def test_groups_in_opposite_orders_are_a_deadlock(self):
        for how, site in (("plain", "@opposite"), ("waited", "@waited"), ("loader", "@opposite")):
            with self.subTest(how):
                result = run("opposite_orders", how)
                self.assert_verdict(result, "deadlock:", '"data"', '"tensors"', site)

    def test_dimensions_of_a_mesh_in_opposite_orders_are_a_deadlock(self):
        result = run("opposite_orders", "mesh", ranks=4)
        self.assert_verdict(result, "deadlock:", '"mesh_dp"', '"mesh_tp"')

    def test_opposite_orders_pass_if_gloo_can_go_on(self):
        for how in ("overlapped", "helped"):
            with self.subTest(how):
                self.assert_passes(run("opposite_orders", how))


class RightPrograms(JobTest):
    def test_they_pass(self):
        for scene in (
            "every_collective",
            "every_group",
            "ddp_features",
            "tensors_and_checkpoints",
            "compiled",
            "never_initialises",
        ):
            with self.subTest(scene):
                self.assert_passes(run(scene))

    def test_they_pass_if_ranks_wait_for_agreement(self):
        self.assert_passes(run("every_collective", ACTORS_WAIT_FOR_AGREEMENT="1"))


class Beginnings(JobTest):
    def test_each_way_to_begin_is_checked(self):
        for how in ("late", "again", "stale", "no store"):
            with self.subTest(how):
                self.assert_verdict(run("beginning", how), OUT_OF_STEP)

    def test_a_rank_that_does_not_check_is_named(self):
        self.assert_holds(run("only_some_check", ranks=2).err, "rank 1 has not started checking")

    def test_a_bad_option_is_named(self):
        result = run("start", ACTORS_TIMEOUT="soon")
        self.assert_holds(result.err, "RuntimeError: libactors: .*ACTORS_TIMEOUT")

    def test_the_wheel_loads_only_its_own_libraries(self):
        result = run("loaded_libraries")
        loaded = [each for each in result.out.split() if re.search(r"\.so\b", each)]
        self.assertIn("libactors.so", map(os.path.basename, loaded))
        own = (os.environ["PYTHONPATH"], sys.prefix, sys.base_prefix)
        foreign = [each for each in loaded if not each.startswith(own) and "libnss" not in each]
        self.assertEqual(foreign, [])


class LateRanks(JobTest):
    def test_a_warning_shows_the_python_stack_and_the_job_goes_on(self):
        result = run("late", "warning", ACTORS_WARN_AFTER="0.2")
        self.assertEqual(set(result.statuses), {0}, result)
        self.assert_holds(result.err, "@awaited", "prepare_data +@preparing", "late +@prepare")

    def test_the_status_shows_python_stacks(self):
        result = run("late", "status")
        self.assert_passes(result)
        self.assert_holds(result.out, "barrier.*@awaited", "prepare_data +@asking")

    def test_a_time_out_shows_the_receive_that_a_rank_is_in(self):
        result = run("late", "recv", ACTORS_TIMEOUT="0.5")
        self.assert_verdict(result, "rank 1 did not arrive", "rank 1 .*recv.*@receiving")


class Ends(JobTest):
    def test_an_exception_keeps_its_traceback(self):
        for how in ("raises", "finally"):
            with self.subTest(how):
                result = run("ends", how)
                self.assert_verdict(result, "rank 1 failed", r"ValueError: no shard 1 \(@raises")
                self.assert_holds(result.err, r'Traceback.*\n(.*\n)*.*raise ValueError\("no shard')

    def test_an_exception_is_shown_if_it_leads_to_a_mismatch(self):
        self.assert_verdict(run("ends", "cleans up"), OUT_OF_STEP, "ValueError: no shard 1")

    @unittest.skipIf(sys.version_info < (3, 12), "only -m libactors sees SystemExit before 3.12")
    def test_an_exit_keeps_its_status(self):
        result = run("ends", "exits")
        self.assert_verdict(result, "rank 1 failed", "SystemExit: 3")
        self.assertEqual(result.statuses, [1, 3, 1])
        self.assertEqual(run("all_exit").statuses, [3, 3, 3])

    def test_an_exit_with_0_is_a_departure_that_loses_no_output(self):
        result = run("ends", "exits well")
        self.assert_verdict(result, DEPARTED)
        self.assertEqual(result.out, "last words\n")

    def test_a_killed_rank_is_lost(self):
        self.assert_verdict(run("ends", "is killed"), "rank 1 is lost")

    def test_destroying_a_subgroup_is_a_departure_from_it(self):
        self.assert_verdict(run("drops_group"), DEPARTED, '"data"')

    def test_rank_0_may_go_on_alone(self):
        for how in ("returns", "skips shutdown", "meets at exit"):
            with self.subTest(how):
                limits = {"ACTORS_WARN_AFTER": "1", "ACTORS_TIMEOUT": "1"}
                self.assert_passes(run("goes_on_alone", how, **limits))

    def test_a_receive_from_a_finished_rank_fails_as_it_would_unchecked(self):
        self.assert_verdict(run("receives_from_finished"), "rank 0 failed", "Connection")

    def test_the_children_of_multiprocessing_depart_and_fail(self):
        self.assert_verdict(run("spawns", "drops", ranks=1), DEPARTED)
        result = run("spawns", "raises", ranks=1)
        self.assert_verdict(result, "rank 1 failed", r'raise ValueError\("no shard')
