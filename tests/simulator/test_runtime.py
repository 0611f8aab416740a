import inspect
import json
import re
import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import opsim as acl

ONES = np.ones(8, np.float32)


def start(**configuration):
    acl.configure(**configuration)
    assert acl.aclInit(None) == 0
    assert acl.aclrtSetDevice(0) == 0
    return acl.aclrtCreateStream()[1]


def plan_add(first=ONES, alpha=1.0):
    tensors = [acl.from_numpy(array) for array in (first, first, np.zeros_like(first))]
    one = acl.aclCreateScalar(alpha, acl.ACL_FLOAT)
    status, size, executor = acl.aclnnAddGetWorkspaceSize(tensors[0], tensors[1], one, tensors[2])
    assert status == 0
    return size, executor, tensors


def launch_add(stream, first=ONES):
    size, executor, tensors = plan_add(first)
    assert acl.aclnnAdd(None, size, executor, stream) == 0
    return tensors


def test_init_and_finalize_count_as_documented(tmp_path):
    assert [acl.aclInit(None), acl.aclInit(None)] == [0, 100002]
    assert acl.aclFinalizeReference() == (0, 1)
    assert [acl.aclFinalize(), acl.aclFinalize()] == [0, 100037]
    (tmp_path / "other.json").write_text('{"dump": {}}')
    (tmp_path / "bad.json").write_text("{")
    statuses = [acl.aclInit(tmp_path / name) for name in ("other.json", "bad.json", "absent.json")]
    assert statuses == [100000, 100006, 100003]
    assert acl.aclInit(None) == 0


def test_the_float16_helpers_know_no_infinity():
    values = (1.5, 65519.0, 65520.0, 1e30, np.inf, np.nan, -np.inf)
    assert [acl.aclFloatToFloat16(value) for value in values] == [0x3E00, *[0x7BFF] * 5, 0xFBFF]
    halves = (0x3E00, 0x7BFF, 0x7C00, 0xFC00, 0x7E00)
    assert [acl.aclFloat16ToFloat(half) for half in halves] == [1.5, 65504, 65536, -65536, 98304]


def test_a_tensor_that_is_initialised_again_keeps_what_is_left_null():
    tensor, other = (acl.from_numpy(np.arange(4, dtype=np.float32) + start) for start in (0, 10))
    assert acl.aclInitTensor(tensor, [2, 2], acl.ACL_FLOAT, [1, 2], 0, acl.ACL_FORMAT_ND, None, None) == 0
    assert (acl.to_numpy(tensor).tolist(), acl.aclGetStorageShape(tensor)) == ([[0, 2], [1, 3]], (0, [4]))
    address = acl.aclGetRawTensorAddr(other)[1]
    assert acl.aclInitTensor(tensor, None, acl.ACL_FLOAT, None, 0, acl.ACL_FORMAT_ND, None, address) == 0
    assert acl.to_numpy(tensor).tolist() == [[10, 11], [12, 13]]
    assert acl.aclInitTensor(tensor, [-1], acl.ACL_FLOAT, None, 0, acl.ACL_FORMAT_ND, None, None) == 161002
    assert [acl.aclDestroyTensor(tensor), acl.aclDestroyTensor(tensor)] == [0, 161002]


def test_a_device_lives_until_its_last_reset():
    acl.configure("ascend950", devices=2)
    assert acl.aclrtGetSocName() == "Ascend950PR_9599"
    assert acl.aclrtMalloc(8, 0) == (107002, None)
    assert [acl.aclrtSetDevice(device) for device in (2, -1, 1, 1)] == [107001, 107001, 0, 0]
    assert acl.aclrtResetDevice(1) == 0
    assert acl.aclrtGetDevice() == (0, 1)
    assert acl.aclrtResetDevice(1) == 0
    assert acl.aclrtSynchronizeStream(None) == 107002


def test_streams_belong_to_their_context():
    stream = start()
    default = acl.aclrtGetCurrentContext()[1]
    context = acl.aclrtCreateContext(1)[1]
    assert acl.aclrtDestroyStream(stream) == 107003
    assert acl.aclrtSynchronizeStream(stream) == 0
    assert [acl.aclrtDestroyContext(default), acl.aclrtDestroyContext(context)] == [107000, 0]
    assert acl.aclrtSetCurrentContext(default) == 0
    assert [acl.aclrtDestroyStream(each) for each in (None, stream, stream)] == [100000, 0, 107003]


def test_a_result_appears_only_after_the_sync():
    stream = start()
    out = launch_add(stream)[2]
    assert not acl.to_numpy(out).any()
    assert acl.aclrtSynchronizeStream(stream) == 0
    assert acl.to_numpy(out).tolist() == [2] * 8


def test_a_timed_sync_expires_and_cancels_nothing():
    stream = start(faults=["hang:Add"])
    launch_add(stream)
    event = acl.aclrtCreateEvent()[1]
    acl.aclrtRecordEvent(event, stream)
    assert [acl.aclrtSynchronizeStreamWithTimeout(stream, ms) for ms in (5, 5, 0, -2)] == [507046] * 2 + [
        107000
    ] * 2
    assert "Execution_Error_Stream_Synchronize_Timeout(EE1002)" in acl.aclGetRecentErrMsg()
    assert acl.aclrtQueryEventStatus(event) == (0, acl.ACL_EVENT_RECORDED_STATUS_NOT_READY)
    assert acl.aclrtStreamQuery(stream) == (0, acl.ACL_STREAM_STATUS_NOT_READY)
    assert acl.aclrtSynchronizeEventWithTimeout(event, 1) == 507047
    assert acl.aclrtDestroyStreamForce(stream) == 0


def test_an_abort_wakes_a_waiting_sync():
    stream = start(faults=["hang"])
    launch_add(stream)
    threading.Timer(0.2, lambda: (acl.aclrtSetDevice(0), acl.aclrtStreamAbort(stream))).start()
    assert acl.aclrtSynchronizeStream(stream) == 107023


def test_an_event_orders_two_streams():
    producer, consumer = start(), acl.aclrtCreateStream()[1]
    begin, done = acl.aclrtCreateEvent()[1], acl.aclrtCreateEvent()[1]
    acl.aclrtRecordEvent(begin, producer)
    out = launch_add(producer)[2]
    acl.aclrtRecordEvent(done, producer)
    pinned = acl.aclrtMallocHost(32)[1]
    pinned[:] = 0
    acl.aclrtStreamWaitEvent(consumer, done)
    assert acl.aclrtMemcpyAsync(pinned, 32, out.address, 32, acl.ACL_MEMCPY_DEVICE_TO_HOST, consumer) == 0
    assert not pinned.any()
    assert acl.aclrtEventElapsedTime(begin, done) == (107006, None)
    assert acl.aclrtSynchronizeStream(consumer) == 0
    assert pinned.view(np.float32).tolist() == [2] * 8
    assert acl.aclrtEventElapsedTime(begin, done)[1] >= 0


def test_an_async_copy_of_ordinary_memory_is_done_on_return():
    stream = start()
    address, host = acl.aclrtMalloc(4, 0)[1], bytearray(4)
    assert acl.aclrtMemsetAsync(address, 4, 0x1AB, 4, stream) == 0
    assert acl.aclrtMemcpyAsync(host, 4, address, 4, acl.ACL_MEMCPY_DEVICE_TO_HOST, stream) == 0
    assert host == b"\xab" * 4
    assert acl.aclrtMemcpyAsync(host, 4, bytes(4), 4, acl.ACL_MEMCPY_HOST_TO_HOST, stream) == 207000


@pytest.mark.parametrize(("mode", "second_result"), [(0, 2), (1, 0)])
def test_work_after_a_failure_runs_unless_the_mode_is_stop(mode, second_result):
    stream = start(faults=["device-exception:Add:float64"])
    acl.aclrtSetStreamFailureMode(stream, mode)
    launch_add(stream, ONES.astype(np.float64))
    out = launch_add(stream)[2]
    assert acl.aclrtSynchronizeStream(stream) == acl.ACL_ERROR_RT_AICPU_EXCEPTION
    assert acl.to_numpy(out)[0] == second_result


def test_allocation_pads_runs_out_and_notices_stale_addresses():
    start(memory=1 << 20)
    status, address = acl.aclrtMalloc(33, 0)
    assert (status, address % 64) == (0, 0)
    assert acl.aclrtGetMemInfo(acl.ACL_HBM_MEM) == (0, (1 << 20) - 96, 1 << 20)
    assert [acl.aclrtMalloc(size, 0)[0] for size in (0, 1 << 20)] == [100000, 207001]
    assert [acl.aclrtMemset(address, 999, 0, count) for count in (96, 97)] == [0, 107000]
    assert [acl.aclrtFree(each) for each in (None, address, address)] == [100000, 0, 107000]
    assert "freed" in acl.aclGetRecentErrMsg()


def test_memcpy_checks_in_cann_s_order():
    start()
    address, host = acl.aclrtMalloc(8, 0)[1], bytes(8)
    assert acl.aclrtMemcpy(None, 0, None, 0, 99) == 0
    assert acl.aclrtMemcpy(None, 0, host, 8, 1) == 100000
    assert acl.aclrtMemcpy(address, 0, host, 8, 6) == 100000
    assert acl.aclrtMemcpy(address, 4, host, 8, 1) == 107000
    assert acl.aclrtMemcpy(address, 8, address, 8, 3) == 0


@given(
    st.lists(st.tuples(st.integers(0, 400_000), st.integers(1, 300_000), st.integers(0, 257)), max_size=12)
)
def test_large_fills_read_back_like_ordinary_memory(steps):
    start()
    size = 700_000
    address, model = acl.aclrtMalloc(size, 0)[1], np.zeros(size, np.uint8)
    acl.aclrtMemset(address, size, 0, size)
    for offset, count, value in [*steps, (0, size, 256)]:
        part = model[offset : offset + count]
        if value == 256:
            seen = np.empty(count, np.uint8)
            acl.aclrtMemcpy(seen, count, address + offset, count, 2)
            assert np.array_equal(seen, part)
        elif value == 257:
            part[:] = np.arange(count) % 251
            acl.aclrtMemcpy(address + offset, count, part, count, 1)
        else:
            part[:] = value
            acl.aclrtMemset(address + offset, count, value, count)


def test_an_executor_serves_one_launch_unless_it_is_repeatable():
    stream = start()
    size, executor, _ = plan_add()
    assert [acl.aclnnAdd(None, size, executor, stream) for _ in range(2)] == [0, 161002]
    size, executor, (first, _, out) = plan_add()
    assert acl.aclSetAclOpExecutorRepeatable(executor) == 0
    assert acl.aclnnAdd(None, size, executor, stream) == 0
    other_out = acl.from_numpy(ONES)
    earlier = out.address
    assert acl.aclSetInputTensorAddr(executor, 0, first, acl.from_numpy(ONES * 5).address) == 0
    assert acl.aclSetOutputTensorAddr(executor, 0, out, other_out.address) == 0
    assert acl.aclSetInputTensorAddr(executor, 2, first, earlier) == 161002
    assert acl.aclnnAdd(None, size, executor, stream) == acl.aclrtSynchronizeStream(stream) == 0
    assert acl.to_numpy(other_out)[0] == 6
    assert acl.to_numpy(acl.aclCreateTensor([8], acl.ACL_FLOAT, None, 0, 2, None, earlier))[0] == 2
    assert [acl.aclDestroyAclOpExecutor(each) for each in (executor, None)] == [0, 561103]


def test_a_list_owns_its_entries():
    entry = acl.from_numpy(ONES)
    tensors = acl.aclCreateTensorList([entry, None])
    assert acl.aclGetTensorListSize(tensors) == (0, 2)
    assert acl.aclGetViewStrides(entry) == (0, [1])
    assert [acl.aclDestroyTensorList(tensors), acl.aclDestroyTensor(entry), acl.aclDestroyTensor(None)] == [
        0,
        161002,
        0,
    ]
    assert acl.aclGetViewShape(None) == (161001, None)


def test_a_kernel_that_reaches_freed_memory_faults_the_sync():
    stream = start()
    acl.aclrtFree(launch_add(stream)[1].address)
    assert acl.aclrtSynchronizeStream(stream) == acl.ACL_ERROR_RT_VECTOR_CORE_EXCEPTION
    assert re.search("Tensor other .* was freed", acl.aclGetRecentErrMsg())


def null_self_to_addmm():
    matrix, one = acl.from_numpy(np.ones((2, 2), np.float32)), acl.aclCreateScalar(1, acl.ACL_FLOAT)
    return acl.aclnnAddmmGetWorkspaceSize(None, matrix, matrix, one, one, matrix, 0)[0]


def test_the_recent_error_is_per_thread_and_cleared_on_reading():
    assert null_self_to_addmm() == 161001
    elsewhere = []
    thread = threading.Thread(target=lambda: elsewhere.append(acl.aclGetRecentErrMsg()))
    thread.start()
    thread.join()
    assert elsewhere == [None]
    time = r"\d{4}-\d\d-\d\d-\d\d:\d\d:\d\d\.\d{3}\.\d{3}"
    line = rf"\[PID: \d+] {time} AclNN_Parameter_Error\(EZ1001\): .* argument self\.\n"
    assert re.fullmatch(line, acl.aclGetRecentErrMsg())
    assert acl.aclGetRecentErrMsg() is None


def test_errors_pile_up_behind_the_first_specific_one():
    acl.aclDestroyAclOpExecutor(None)
    assert acl.aclGetRecentErrMsg().startswith("EZ9999: Internal error!\nEZ9999[PID")
    acl.aclDestroyAclOpExecutor(None)
    null_self_to_addmm()
    main, heading, earlier = acl.aclGetRecentErrMsg().splitlines()
    assert "(EZ1001)" in main
    assert (heading, earlier) == (
        " " * 8 + "TraceBack (most recent call last):",
        " " * 8 + "executor must not be null.",
    )


def test_errors_reach_the_plog_file_or_stdout(tmp_path, monkeypatch, capsys):
    null_self_to_addmm()
    (log,) = tmp_path.glob("device-logs/debug/plog/plog-*.log")
    assert re.match(
        r"\[ERROR] OP\(\d+,.*\[NNOP].*errno\[161001] OpName:\[aclnnAddmm_\d+] Expected", log.read_text()
    )
    monkeypatch.setenv("ASCEND_SLOG_PRINT_TO_STDOUT", "1")
    monkeypatch.setenv("ASCEND_GLOBAL_LOG_LEVEL", "0")
    start()
    acl.call("aclnnSqrt", ONES, ONES.copy())
    assert "tiling key" in capsys.readouterr().out
    monkeypatch.setenv("ASCEND_GLOBAL_LOG_LEVEL", "4")
    start()
    null_self_to_addmm()
    assert not capsys.readouterr().out
    assert len(log.read_text().splitlines()) == 1


def test_binaries_come_from_a_package_s_config(tmp_path):
    config = {"Add": {"binaryList": [{"simplifiedKey": ["Add/d=0,p=0/1,2/1,2/1,2"], "binPath": "a.o"}]}}
    (tmp_path / "binary_info_config.json").write_text(json.dumps(config))
    acl.configure(binaries=[tmp_path / "binary_info_config.json"])
    halves = ONES.astype(np.float16)
    assert acl.call("aclnnAdd", halves, halves, 1, np.empty(8, np.float32))[0] == 2
    with pytest.raises(acl.AclError, match="EZ1009") as hand_written:
        acl.call("aclnnAdd", ONES, ONES, 1, ONES.copy())
    with pytest.raises(acl.AclError, match="EZ1009") as generated:
        acl.call("aclnnForeachMinimumScalar", [ONES], ONES[:1], [ONES.copy()])
    assert (hand_written.value.status, generated.value.status) == (561103, 561003)


JUNK = st.sampled_from([None, 0, -1, 3, 2**70, 1.5, "text", b"bytes", [1, 2], ONES, object()])


@given(st.data())
def test_misuse_gives_a_status_and_never_an_exception(data):
    stream = start()
    tensor, (_, executor, _) = acl.from_numpy(ONES), plan_add()
    handles = st.sampled_from([stream, tensor, tensor.address, executor, acl.aclrtCreateEvent()[1]])
    for _ in range(20):
        name = data.draw(st.sampled_from([name for name in dir(acl) if re.match("acl(?!Float)", name)]))
        function = getattr(acl, name)
        is_first_phase = name.endswith("GetWorkspaceSize")
        count = (
            data.draw(st.integers(1, 7)) if is_first_phase else len(inspect.signature(function).parameters)
        )
        function(*(data.draw(JUNK | handles) for _ in range(count)))
