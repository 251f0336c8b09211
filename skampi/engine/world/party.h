/* party.h: has every member of a communicator come to a meeting, and with that communicator?
 * The members of one communicator are a party. Each brings a token, and the tokens of a whole party
 * add up to 0. So one sum over the world checks any number of parties. */
#pragma once
#include <stdint.h>

/* This rank's place in a party; all zero if it comes with none. */
struct party {
    uint64_t key; /* the same on all members, and on no other rank */
    int rank, size;
};

uint64_t party_token(struct party party);

/* Collective over the world. When the sum is not 0, this finds out which parties are whole. */
enum roll_call { NO_PARTY_IS_WHOLE, ANOTHER_PARTY_IS_WHOLE, OWN_PARTY_IS_WHOLE };
enum roll_call party_call_roll(struct party party);
