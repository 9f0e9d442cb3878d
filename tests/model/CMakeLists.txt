# Spin models of the protocols; docs/developing.md says what they cover.
if(RK_SANITIZE)
    return() # They run none of rk's code.
endif()
find_program(RK_SPIN_PROGRAM spin)

# add_model(model variant bug...)
function(add_model model variant)
    set(name model.${model}.${variant})
    if(NOT RK_SPIN_PROGRAM)
        rk_skip_test(${name} "Spin is not installed" model)
        return()
    endif()
    add_test(NAME ${name} COMMAND "${CMAKE_CURRENT_SOURCE_DIR}/check" ${model} ${variant} ${ARGN})
    set_tests_properties(${name} PROPERTIES LABELS model TIMEOUT 300
        ENVIRONMENT "CC=${CMAKE_C_COMPILER};SPIN=${RK_SPIN_PROGRAM}")
endfunction()

add_model(ring to_gpu no_index_release no_index_acquire no_credit_release no_credit_acquire
    no_full_check no_slot_for_end tags_ignored one_tag_trusted tags_not_renewed header_ignored)
add_model(ring from_gpu no_index_release one_tag_trusted tags_not_renewed renewed_with_last_tag
    index_never_behind reply_not_copied index_before_copy credit_past_tail)
add_model(ring on_gpu no_index_release no_index_acquire no_credit_release no_credit_acquire
    tags_ignored one_tag_trusted renewed_with_last_tag index_never_behind credit_past_tail)
add_model(ring on_cpu no_stamp_acquire head_before_followers follower_keeps_stamp
    follower_keeps_key run_end_forgotten)

add_model(handle futex no_barrier notifier_before_index no_second_look reset_after_look futex_unchecked)
add_model(handle no_membarrier never_strikes)
add_model(handle descriptor drained_after_look)
add_model(worker two_nodes no_barrier no_second_look parent_before_push next_after_reset)
add_model(watcher receiver_sleeps watcher_not_told no_wake_at_launch no_pass_at_landing
    watcher_only_disarms no_second_look)

add_model(launch leased no_second_look no_notifier_for_room positions_not_read_back no_first_turn
    hold_does_not_wait release_does_not_wake holds_starve idle_count_not_undone no_launch_to_save
    hold_without_checkpoint hold_does_not_wake one_save_trusted)
add_model(launch resident hold_before_launch_missed leaving_not_shared leaving_not_numbered)

add_model(checkpoint device_edge no_retention released_when_asked never_released
    credit_not_switched consumer_saves_first unread_not_saved receipt_before_save
    commit_without_all next_epoch_before_copy replay_from_saves commit_after_loss consumer_rewound)
add_model(takeover one_slot no_log log_not_awaited index_not_fenced state_ignored state_before_look
    log_before_freeze input_before_index room_before_index stamps_ignored last_choice_dropped
    unread_not_copied old_ring_reused position_not_kept no_credit_to_new_ring)
add_model(takeover two_slots no_log old_ring_reused)
add_model(hop two_blocks producer_not_fenced consumer_not_fenced fenced_after_handler
    older_entry_wins)

add_model(round little_room admitted_out_of_turn tickets_ignored tickets_for_all_dealt cut_not_told
    cut_does_not_close obstacle_does_not_wait placed_out_of_turn refused_chunk_not_placed
    finished_before_written finished_not_reset dealt_not_reset gate_ignored limit_from_dealt
    lone_beside_chunks closing_read_first choice_trusted_after_sleep sleeps_on_old_word left_awake
    leaves_at_any_waking keeper_not_awaited closed_before_progress)
add_model(round few_notes notes_overrun lone_overruns_notes)
add_model(chain three_shards fused_past_ring room_of_head notes_counted_singly notes_released_singly
    only_head_credited refused_note_kept stays_open_after_ring routed_before_keeper
    reserved_not_renewed only_head_reported forwarded_row_not_marked unread_not_saved)
add_model(wide three_blocks one_set_of_posts one_tag_trusted order_tag_trusted high_word_not_renewed
    post_not_released order_not_released done_not_released helpers_not_awaited leader_does_not_post
    dismissal_takes_no_step helper_starts_at_0 larger_number_is_later)
add_model(movers fetchers posted_before_move done_before_copy one_mover_awaited count_not_carried
    dismissed_while_busy one_staging_area index_not_awaited never_withdrawn withdrawal_not_numbered
    inline_leaves_fetch input_not_compared finished_fetch_reused)
add_model(movers writers done_before_copy one_mover_awaited one_staging_area posted_while_busy
    retired_before_written round_ends_before_writers notes_overrun)
