const isOurs = ({ name }) => name.startsWith('surtkit');

function printFigures({ name, seconds, cpuSeconds, megabytes, count, jobs }, unit) {
  // Where a program is timed for a while and not on a fixed job, rates are what can be compared.
  const times = unit
    ? [`${Math.round(jobs / seconds)} ${unit}/s`, `${Math.round(jobs / cpuSeconds)} per CPU s`]
    : [`${seconds.toFixed(seconds < 0.2 ? 3 : 2)} s`, `${cpuSeconds.toFixed(2)} CPU s`];
  const results = count === undefined ? '' : `${count} results`;
  const columns = [...times, `${megabytes.toFixed(0)} MB`].map((text, i) => text.padStart(i < 2 ? 18 : 8));
  console.log(`${name.padEnd(34)} ${columns.join(' ')}  ${results}`.trimEnd());
}

function checkAgreement(results, figure) {
  const [first, ...rest] = results.filter((result) => result[figure] !== undefined);
  if (first?.count === 0) throw new Error(`${first.name} gives no results`);
  for (const other of rest) {
    if (other[figure] === first[figure]) continue;
    throw new Error(`the ${figure} is ${first[figure]} from ${first.name}, but ${other[figure]} from ${other.name}`);
  }
}

function compare(ours, peer) {
  const byClock = peer.seconds / ours.seconds;
  const perCore = peer.cpuSeconds / ours.cpuSeconds;
  return `${ours.name}: ${byClock.toFixed(2)} × ${peer.name} (${perCore.toFixed(2)} × per core)`;
}

function judge(ours, peer, peerName, goal) {
  const aim = `goal ${goal.toFixed(2)} ×`;
  if (!peer) return `NOT RUN ${aim}  ${ours.name} against ${peerName}`;
  const verdict = peer.seconds / ours.seconds >= goal ? 'met' : 'MISSED';
  return `${verdict.padEnd(7)} ${aim}  ${compare(ours, peer)}`;
}

/** Prints a row's figures and ratios, and returns a line for each goal. Throws if the programs' results differ. */
export function report({ unit }, results) {
  for (const result of results) printFigures(result, unit);
  checkAgreement(results, 'count');
  checkAgreement(results, 'checksum');
  const verdicts = [];
  for (const ours of results.filter(isOurs)) {
    const peersWithoutGoal = new Set(results.filter((result) => !isOurs(result)));
    for (const [peerName, goal] of Object.entries(ours.goals ?? {})) {
      const peer = results.find((result) => result !== ours && result.name.startsWith(peerName));
      peersWithoutGoal.delete(peer);
      verdicts.push(judge(ours, peer, peerName, goal));
    }
    for (const peer of peersWithoutGoal) console.log(`  ${compare(ours, peer)}`);
  }
  for (const verdict of verdicts) console.log(`  ${verdict}`);
  return verdicts;
}
