"""The exact method: a sum over every dataset, taken over classes of datasets that share their likelihoods.

A worked example
----------------
One pair plays two rounds of the dilemma, which gives 4² = 16 datasets. The models are `tit_for_tat` and
`grim`, and `noise` is 0.1 or 0.3, with weight 1/2 each.

1. `automaton`. Under either model a player has one of two *rows*: a = (0.9, 0.7) when it does as it means
   to, and b = (0.1, 0.3) when it slips. It is in one of two *states*: meaning to cooperate, or to defect.

2. `layout`. The models run side by side. They agree in round 1, and after CC and DD. After CD, the defector
   means to cooperate under tit for tat, and to defect under grim. So neither model's rows follow from the
   other's, and they are two *families*.

3. `counting`, `rounds`. A likelihood needs only each round's rows, and not who had them. So the 16
   datasets fall into 10 *classes*. Round 1 has three *paths*, and round 2 ends each in several ways:

       round 1        round 2: tit for tat, grim    datasets    l(tit for tat)    l(grim)
       aa (CC)        aa, aa                        1           0.4481            0.4481
                      ab, ab                        2           0.0879            0.0879
                      bb, bb                        1           0.0261            0.0261
       ab (CD, DC)    aa, ab                        2           0.0879            0.0261
                      ab, aa                        2           0.0261            0.0879
                      ab, bb                        2           0.0261            0.0099
                      bb, ab                        2           0.0099            0.0261
       bb (DD)        aa, aa                        1           0.0261            0.0261
                      ab, ab                        2           0.0099            0.0099
                      bb, bb                        1           0.0041            0.0041

4. `integrals`, `likelihoods`. A likelihood is the product of a class's rows, averaged over the points. In
   the fourth line, tit for tat has a³b: (0.9³ × 0.1 + 0.7³ × 0.3) / 2 = 0.0879.

5. `scoring`, `sums`. Information is Σ datasets × l log(l / rival's l). Only the middle path adds to it:
   2 (0.0879 - 0.0261) log(0.0879 / 0.0261) + 2 (0.0261 - 0.0099) log(0.0261 / 0.0099) = 0.1815 nats.

>>> from infosurf import Job
>>> from infosurf.information.exact import prepared, sums
>>> keys = {"design": {"reward": 40}, "parameters": {"noise": [0.1, 0.3]}}
>>> job = Job(game="dilemma", models=["tit_for_tat", "grim"], pairs=1, rounds=2, **keys)
>>> design = prepared.Prepared.of(job.compared(job.design_at(0)), {})
>>> (classes,) = sums.likelihoods([design])
>>> classes.multiplicity.tolist()
[1.0, 2.0, 1.0, 2.0, 2.0, 2.0, 2.0, 1.0, 2.0, 1.0]
>>> classes.models[0].round(4).tolist()
[0.4481, 0.0879, 0.0261, 0.0879, 0.0261, 0.0261, 0.0099, 0.0261, 0.0099, 0.0041]
>>> round(sums.totals([design], job.divergences).sums.item(), 4)
0.1815

Glossary
--------
row      The probability of one player's moves in a match, at each parameter point of a model.
state    All the memories that lead to the same rows from now on. Each outcome *emits* a row from a
         state, and *leads* to the next state.
family   Models whose rows follow from one model's, so that they add no classes. Nature is a model too.
class    Datasets in which each family's rows occur equally often, round by round. Its *multiplicity* is
         their number.
path     A class of the rounds so far.
seating  The states of the players about to meet. A path has several, each reached in some number of
         *ways*. A path with one of its seatings is a *node*.
ending   A class of the last round, as one seating reaches it.
course   How long each supergame lasts. Each course is summed by itself.
region   Parameter points at which the same rows coincide, so that many classes share one integral.

The work is cut three times, each finer than the last. A block takes a `Piece` of the classes, counts it in
a `Chunk` that fits in memory, and scores that in a `Slab` that fits in cache. Designs with the same layout
go through together, as the lanes of a SIMD vector.
"""
