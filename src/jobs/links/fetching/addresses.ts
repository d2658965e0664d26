// Which addresses a listed URL may lead to. A list or a page comes from others, and must not reach into our network.
import ipaddr from 'ipaddr.js';

const GLOBAL_IPV6 = ipaddr.parseCIDR('2000::/3');
/** A network without IPv4 reaches an IPv4 address through this prefix. */
const NAT64 = ipaddr.parseCIDR('64:ff9b::/96');
const LOCAL_NAME = /^[^.]*$|\.(?:localhost|local|localdomain|internal|intranet|lan|corp|home|home\.arpa)$/;

/** Whether an IP address belongs to the public Internet. Text that is no address does not. */
export function isPublicAddress(text: string): boolean {
  if (!ipaddr.isValid(text)) return false;
  const address = ipaddr.process(text);
  if (address.kind() === 'ipv4') return address.range() === 'unicast';
  if (address.match(NAT64)) return isPublicAddress(address.toByteArray().slice(-4).join('.'));
  return address.match(GLOBAL_IPV6) && address.range() === 'unicast';
}

/** Whether a host name, in lower case, is of a kind that only a local network resolves. */
export const isLocalName = (name: string): boolean => LOCAL_NAME.test(name.replace(/\.+$/, ''));
