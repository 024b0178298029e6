#pragma once

// The fields of each type that cross between processes, in their order on the wire.

#include "cluster/messages.hpp"

#include <tuple>

namespace actors::detail {

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot have them
#define ACTORS_FIELDS(Type, ...)                                                                   \
  inline auto fields_of(Type& it) {                                                                \
    return std::tie(__VA_ARGS__);                                                                  \
  }                                                                                                \
  inline auto fields_of(const Type& it) {                                                          \
    return std::tie(__VA_ARGS__);                                                                  \
  }
// NOLINTEND(bugprone-macro-parentheses)

// clang-format off
ACTORS_FIELDS(introduction, it.version, it.run, it.process, it.processes, it.profile)
ACTORS_FIELDS(denial, it.kind, it.suspects, it.report)
ACTORS_FIELDS(profile, it.ranks, it.host, it.address, it.port, it.pid, it.pid_namespace, it.cores,
              it.terms, it.wants_summary, it.gpus, it.problem)
ACTORS_FIELDS(referral, it.process, it.address, it.port)
ACTORS_FIELDS(attach_request, it.process)
ACTORS_FIELDS(directory, it.job_name, it.processes)
ACTORS_FIELDS(greeting, it.process)
ACTORS_FIELDS(prepared_process, it.process, it.network_address, it.network_problem, it.is_connected)
ACTORS_FIELDS(readiness, it.processes, it.is_complete)
ACTORS_FIELDS(join_trouble, it.kind, it.process, it.predicate)
ACTORS_FIELDS(go_ahead, it.network_addresses, it.started_at)
ACTORS_FIELDS(rank_delivery, it.rank, it.message)
ACTORS_FIELDS(payload_greeting, it.job_started_at)
ACTORS_FIELDS(payload_receipt, it.bytes)
ACTORS_FIELDS(service_packet, it.bytes)
ACTORS_FIELDS(wait_report, it.accounts)
ACTORS_FIELDS(wait_account, it.total, it.waits, it.longest, it.longest_call)
ACTORS_FIELDS(body_ended, it.body, it.rank, it.thrown, it.has_given_up, it.needs_judgement)
ACTORS_FIELDS(body_concluded, it.body, it.outcome, it.leaves_stragglers)
ACTORS_FIELDS(survey_request, it.body, it.needs_thaw)
ACTORS_FIELDS(tick, it.body, it.has_stall)
ACTORS_FIELDS(query_position, it.rank, it.round, it.stack)
ACTORS_FIELDS(freeze, it.rank, it.round, it.with_history, it.stack)
ACTORS_FIELDS(position_reply, it.rank, it.round, it.where)
ACTORS_FIELDS(apply_ruling, it.rank, it.round, it.decision)
ACTORS_FIELDS(ruling_applied, it.rank, it.round)
ACTORS_FIELDS(cancel_job, it.body)
ACTORS_FIELDS(process_lost, it.process, it.reason, it.is_proven, it.has_given_up, it.is_in_majority, it.other_end)
ACTORS_FIELDS(term, it.epoch, it.leader)
ACTORS_FIELDS(ping, it.padding)
ACTORS_FIELDS(pong, it.padding)
ACTORS_FIELDS(claim, it.of)
ACTORS_FIELDS(link_report, it.process, it.state)
ACTORS_FIELDS(payload_trouble, it.process, it.how, it.text)
ACTORS_FIELDS(attachment, it.links, it.troubles)
ACTORS_FIELDS(relayed, it.in, it.process, it.content)
ACTORS_FIELDS(exclusion, it.losses, it.by_minority)
ACTORS_FIELDS(status_request, it.body, it.process, it.with_stacks)
ACTORS_FIELDS(status_reply, it.text, it.with_stacks)
ACTORS_FIELDS(ruling, it.outcome, it.broken, it.aborted, it.is_affected, it.shrunk)
ACTORS_FIELDS(shrink_result, it.shrink_communicator, it.ranks, it.written_off, it.left_behind, it.recovered)
ACTORS_FIELDS(communicator_info, it.id, it.name, it.ranks, it.shrinks)
ACTORS_FIELDS(membership, it.info, it.posted, it.completed, it.dropped, it.owed, it.broken_by, it.is_abridged)
ACTORS_FIELDS(stack_frame, it.function, it.file, it.line, it.offset)
ACTORS_FIELDS(stack_group, it.ranks, it.frames, it.is_running)
ACTORS_FIELDS(announced_field, it.name, it.digest)
ACTORS_FIELDS(announced_part, it.signature, it.text)
ACTORS_FIELDS(announced_record, it.operation, it.fields, it.optional_fingerprint, it.given, it.taken,
              it.has_unknown_parts, it.needs_all_members)
ACTORS_FIELDS(call_record, it.what, it.shape, it.type, it.op, it.count, it.peer, it.tag, it.label,
              it.file, it.line, it.shown, it.digest, it.fingerprint, it.gives, it.takes,
              it.on_device, it.is_encoded, it.stack, it.announced)
ACTORS_FIELDS(posted_call, it.serial, it.communicator, it.sequence, it.call, it.standing,
              it.partner, it.expected, it.inbox)
ACTORS_FIELDS(message_traffic, it.peer, it.sent, it.handled, it.answered, it.credited)
ACTORS_FIELDS(inbox_position, it.id, it.parent, it.name, it.types, it.peers, it.round, it.since_handled, it.is_agreed,
              it.is_dropped, it.is_served, it.is_broken)
ACTORS_FIELDS(past_call, it.communicator, it.communicator_name, it.sequence, it.call)
ACTORS_FIELDS(traffic, it.peer, it.posted, it.received)
ACTORS_FIELDS(failure, it.message, it.is_provisional, it.inputs_from)
ACTORS_FIELDS(position, it.state, it.body, it.has_ended, it.has_called, it.memberships, it.calls, it.transfers,
              it.inboxes, it.has_forgotten_inboxes, it.inside, it.is_unwinding,
              it.last_serial, it.awaited, it.wait_id, it.since_phase, it.failed, it.affected_by,
              it.history, it.verdicts, it.shrink_results, it.stack, it.host, it.pid)
ACTORS_FIELDS(party, it.ranks, it.where, it.call, it.detail, it.is_inside)
ACTORS_FIELDS(dispute, it.communicator, it.sequence, it.parties, it.differences, it.notes,
              it.request)
ACTORS_FIELDS(cycle_step, it.rank, it.communicator, it.call)
ACTORS_FIELDS(rank_history, it.rank, it.calls)
ACTORS_FIELDS(verdict, it.kind, it.suspects, it.absent, it.is_decided, it.disputes, it.cycle,
              it.waited, it.headline, it.stacks, it.is_about_unwinding)
ACTORS_FIELDS(route, it.peer, it.lane)
ACTORS_FIELDS(envelope, it.kind, it.is_collective, it.continues, it.tag, it.communicator, it.serial,
              it.fingerprint, it.bytes)
ACTORS_FIELDS(tally, it.lowest_fingerprint, it.highest_fingerprint, it.balance, it.last_arrival)
ACTORS_FIELDS(tally_message, it.from, it.so_far, it.inputs)
ACTORS_FIELDS(retraction_notice, it.from)
ACTORS_FIELDS(gpu_message, it.from, it.content)
ACTORS_FIELDS(gpu_message::hello, it.members, it.host, it.pci_bus_id, it.uuid, it.nccl_version,
              it.nccl_absence, it.allows_staging)
ACTORS_FIELDS(gpu_message::welcome, it.members, it.link, it.id, it.obstacle, it.culprits)
ACTORS_FIELDS(gpu_message::chunk, it.link, it.bytes)
ACTORS_FIELDS(gpu_message::credit, it.link)
// clang-format on

#undef ACTORS_FIELDS

} // namespace actors::detail
